package doctor

import (
	"context"
	"errors"

	"daozhang/shared/rules/payment"
	"daozhang/tools/daozhang/awsstack"
)

// checkAlarms posts nothing, since a robot's message would wake people. It says nothing of a stack that has no robots.
func (p *patient) checkAlarms(ctx context.Context) Checks {
	const t = topic("AlarmsSecret")
	stack := p.For(payment.DefaultMerchant)
	if awsstack.Alarms.Deployed(stack) != nil {
		return nil
	}
	settings, err := awsstack.Alarms.Read(ctx, stack)
	if errors.Is(err, awsstack.ErrEmpty) {
		return nil
	}
	if err == nil {
		err = settings.Check(stack.Local)
	}
	switch {
	case err != nil:
		return Checks{t.fail(byHand, "%v", err)}
	case settings.Critical.URL == "":
		return Checks{t.warn("see "+stack.Command("setup alarms"), "critical alarms have no robot")}
	}
	return Checks{t.ok("critical alarms go to %s", settings.Critical.Service())}
}
