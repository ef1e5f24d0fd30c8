package console

import (
	"fmt"
	"net/http"
)

func (req *request) endpoints() error {
	list, err := req.App.Dispatcher.Endpoints(req.r.Context(), req.user.Caller)
	if err != nil {
		return err
	}
	return show(req, http.StatusOK, "endpoints", "nav.endpoints", list.Data)
}

// testEndpoint is no action, since a test is harmless twice, and each has an answer to show.
func (req *request) testEndpoint() error {
	name := req.r.PathValue("name")
	result, err := req.App.Dispatcher.Test(req.r.Context(), req.user.Caller, name)
	if err != nil {
		return err
	}
	answer := result.Attempt
	outcome := flash{Key: "done.test", Detail: fmt.Sprintf("%s · HTTP %d · %d ms %s", name, answer.Status, answer.DurationMS, answer.Detail)}
	if answer.Status == 0 {
		outcome = flash{Key: "problem.test_unanswered", Detail: name + " · " + answer.Detail}
	} else if !result.Delivered {
		outcome.Key = "problem.test_refused"
	}
	req.setFlash(outcome)
	return req.redirect(home + "/endpoints")
}
