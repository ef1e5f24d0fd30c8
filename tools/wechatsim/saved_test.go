package wechatsim

import (
	"testing"

	"daozhang/tools/simkit"
)

func TestEveryFieldIsSavedOrLeftOutOnPurpose(t *testing.T) {
	forgotten := simkit.Unlisted(&Simulator{}, &simkit.Funds{}, &keyring{}, &signer{}, &certificate{}, &trade{}, &receipt{}, &refund{}, &statusChange{}, &event{}, &v2Payment{}, &billRow{}, &RowEdit{})
	if forgotten != nil {
		t.Errorf("add these to their Saved in saved.go, with nil if they begin afresh: %v", forgotten)
	}
}
