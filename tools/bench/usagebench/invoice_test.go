package usagebench

import (
	"errors"
	"testing"
)

func TestACountThatIsKilledGoesOnFromItsLastRunAndBillsEachEventOnce(t *testing.T) {
	w, err := newWorld(t.Context())
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer w.close()
	const filed, killAt = 140_000, 125_000
	if _, err := w.invoice(t.Context(), filed, killAt); err != nil {
		t.Fatal(err)
	}
	if served := w.served.Load(); served >= filed+killAt {
		t.Errorf("%d events were read for %d, so the count began again", served, filed)
	}
}
