package doctor

import (
	"context"
	"slices"
	"sync"

	"daozhang/shared/rules/payment"
	"daozhang/tools/daozhang/awsstack"
)

// Examine runs every check of a stack, for each of its merchants.
func Examine(ctx context.Context, stack *awsstack.Stack) Checks {
	secrets := loadSecrets(ctx, stack)
	return examine(ctx, stack, secrets, secrets.Merchants())
}

// ExamineMerchant leaves out every merchant but the Stack's own.
func ExamineMerchant(ctx context.Context, stack *awsstack.Stack) Checks {
	return examine(ctx, stack, loadSecrets(ctx, stack), []payment.Merchant{stack.Merchant})
}

func loadSecrets(ctx context.Context, stack *awsstack.Stack) *awsstack.Secrets {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return stack.LoadSecrets(ctx)
}

// onlyDefault reports a stack whose owner need never hear of merchants.
func onlyDefault(secrets *awsstack.Secrets) bool {
	return slices.Equal(secrets.Merchants(), []payment.Merchant{payment.DefaultMerchant})
}

// merchantsAtOnce keeps a provider with many sub-merchants inside WeChat Pay's rate limits.
const merchantsAtOnce = 8

func examine(ctx context.Context, stack *awsstack.Stack, secrets *awsstack.Secrets, merchants []payment.Merchant) Checks {
	whole := newPatient(stack, secrets)
	head := append(Checks{whole.checkStatus(), whole.checkVersion(), whole.checkClock()}, checkSharedSecrets(secrets)...)
	head = append(head, together(ctx, whole.checkRestore, whole.checkAlarms)...)
	if bus := stack.Parameters["EventBusName"]; bus != "" {
		head = append(head, topic("event bus").skip("a real event, since doctor puts none on "+bus))
	}
	capacity := func(ctx context.Context) Checks {
		return together(ctx, one(whole.checkConcurrency), one(whole.checkBacklog))
	}
	if onlyDefault(secrets) {
		return slices.Concat(head, whole.checkSecrets(), together(ctx, whole.checkConnections, capacity, whole.checkBooks))
	}
	var running sync.WaitGroup
	results, turns := make([]Checks, len(merchants)), make(chan struct{}, merchantsAtOnce)
	for i, merchant := range merchants {
		running.Go(func() {
			if merchant.Validate() != nil {
				results[i] = Checks{topic("name").fail(byHand, "it is ignored, since a merchant's name %s", payment.MerchantNameRule)}
				results[i][0].Merchant = merchant
				return
			}
			turns <- struct{}{}
			defer func() { <-turns }()
			p := newPatient(stack.For(merchant), secrets)
			results[i] = append(p.checkSecrets(), together(ctx, p.checkConnections, p.checkBooks)...)
			for j := range results[i] {
				results[i][j].Merchant = merchant
			}
		})
	}
	head = append(head, capacity(ctx)...)
	running.Wait()
	return append(head, slices.Concat(results...)...)
}

func (p *patient) checkConnections(ctx context.Context) Checks {
	var checks []func(context.Context) Checks
	if p.usesWechat {
		checks = append(checks, p.checkChannel, one(p.checkNotifyURL))
	}
	if p.usesAlipay {
		checks = append(checks, one(p.checkAlipayCall), one(p.checkSellerID), one(p.checkAlipayNotifyURL))
	}
	return together(ctx, append(checks, p.checkEndpoints, p.checkPage)...)
}

func (p *patient) checkBooks(ctx context.Context) Checks {
	return together(ctx, one(p.checkDeadLetters), one(p.checkCases))
}
