package main

import (
	"context"

	"github.com/spf13/cobra"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/tools/daozhang/setup"
)

func (f *setupFlags) mandatesCommand() *cobra.Command {
	var (
		ofWechat wechat.MandateSettings
		ofAlipay alipay.MandateSettings
	)
	wechatStep := f.step("wechat", "Offer WeChat Pay's mandates", "wechat --mode notice --plan-id 12535", func(ctx context.Context, admin *setup.Admin, _ []string) error {
		return admin.SetWechatMandates(ctx, ofWechat)
	})
	wechatStep.Flags().StringVar((*string)(&ofWechat.Mode), "mode", "", "the `MODE` that WeChat Pay has granted: notice or 24h")
	wechatStep.Flags().StringVar(&ofWechat.PlanID, "plan-id", "", "the `ID` of the approved template, for plans that name none")
	wechatStep.Flags().StringVar(&ofWechat.AppID, "appid", "", "the `APPID` that the templates belong to (default the account's first)")

	alipayStep := f.step("alipay", "State the terms of Alipay's contract for mandates", "alipay --sign-scene 'INDUSTRY|EDU'", func(ctx context.Context, admin *setup.Admin, _ []string) error {
		return admin.SetAlipayMandates(ctx, ofAlipay)
	})
	alipayStep.Flags().StringVar(&ofAlipay.Scene, "sign-scene", "", "the contract's `SCENE` (default INDUSTRY|DIGITAL_MEDIA)")
	alipayStep.Flags().StringVar(&ofAlipay.Product, "product-code", "", "the contract's product `CODE`: GENERAL_WITHHOLDING (the default) or CYCLE_PAY_AUTH")

	return setupGroup("mandates", "Set up the mandates by which subscriptions renew", wechatStep, alipayStep,
		f.step("remove", "Stop offering WeChat Pay's mandates", "remove", func(ctx context.Context, admin *setup.Admin, _ []string) error {
			return admin.RemoveWechatMandates(ctx)
		}),
	)
}
