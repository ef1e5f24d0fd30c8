package e2e_test

import (
	"net/http"
	"testing"

	"daozhang"
	. "daozhang/tools/test/stacktest"
)

func TestTheConsoleNamesTheDeployedVersion(t *testing.T) {
	Run(t, Options{Template: daozhang.Stamped("v9.8.7")}, func(_ *testing.T, w *World) {
		support := consoleSignedIn(w, w.Info.SupportKey)
		support.want(support.get("/console"), http.StatusOK, "daozhang v9.8.7")
	})
}
