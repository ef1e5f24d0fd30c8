package e2e_test

import (
	"testing"

	"daozhang/shared/alarm"
	"daozhang/tools/daozhang/doctor"
	"daozhang/tools/daozhang/keys/wechatkeys/keystest"
	. "daozhang/tools/test/stacktest"
)

func TestDoctorChecksTheRobotsAndPostsNothing(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		// The receiver takes doctor's probe for a bad webhook.
		mustWork(w, w.Configure(t.Context(), nil))
		robot := w.OpenRobot("chat", alarm.WeCom, "")
		for want, settings := range map[doctor.Status]alarm.Settings{
			doctor.OK:      {Critical: robot.Robot},
			doctor.Warning: {Warning: robot.Robot},
			doctor.Failure: {Critical: alarm.Robot{URL: robot.URL, Secret: "WeCom takes none"}},
		} {
			storeRobots(w, settings)
			var got []doctor.Status
			for _, check := range doctor.Examine(t.Context(), keystest.Open(w)) {
				if check.Name == "AlarmsSecret" {
					got = append(got, check.Status)
				}
			}
			if len(got) != 1 || got[0] != want {
				t.Errorf("doctor says %v of %+v, want %v", got, settings, want)
			}
		}
		wantHowMany(w, "messages", robot.Take(), 0)
	})
}
