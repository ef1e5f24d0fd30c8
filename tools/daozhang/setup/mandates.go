package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"daozhang/shared/channel/alipay"
	"daozhang/shared/channel/wechat"
	"daozhang/tools/daozhang/awsstack"
)

// SetWechatMandates switches 委托代扣 on. What is not given stays as it is.
func (a *Admin) SetWechatMandates(ctx context.Context, given wechat.MandateSettings) error {
	var stored wechat.MandateSettings
	err := a.editWechatMandates(ctx, "mandates.stored", func(held *wechat.AccountSecret) error {
		switch {
		case held.SubMchID != "":
			return errors.New("WeChat Pay's mandates are for direct merchants, and this one is in partner mode")
		case held.APIv2Key == "":
			return fmt.Errorf("WeChat Pay's mandates need the APIv2 key; begin with `%s`", a.Stack.Command("setup apiv2-key set"))
		case given.Mode == "" && held.Mandates.Mode == "":
			return errors.New("--mode is required: notice or 24h, whichever WeChat Pay has granted")
		}
		// The app is stored by name, since a mandate stays with it even if another becomes the first.
		old := held.Mandates
		stored = wechat.MandateSettings{Mode: cmp.Or(given.Mode, old.Mode), PlanID: cmp.Or(given.PlanID, old.PlanID), AppID: cmp.Or(given.AppID, old.AppID, held.AppIDs[0])}
		held.Mandates = stored
		return stored.Check(held.AppIDs)
	})
	if err == nil {
		a.did("Stored the settings for WeChat Pay's mandates: mode %s, appid %s, template %s.", stored.Mode, stored.AppID, cmp.Or(stored.PlanID, "named by each plan"))
		a.next("In WeChat Pay's console, set each template's URL for terminations (解约通知地址) to %s", a.Stack.NotifyURL(wechat.Name+"/v2"))
	}
	return err
}

// RemoveWechatMandates stops new mandates from being offered.
func (a *Admin) RemoveWechatMandates(ctx context.Context) error {
	err := a.editWechatMandates(ctx, "mandates.removed", func(held *wechat.AccountSecret) error {
		if held.Mandates == (wechat.MandateSettings{}) {
			return errors.New("WeChat Pay's mandates are not set up")
		}
		if held.Mandates.AppID != "" && held.Mandates.AppID != held.AppIDs[0] {
			return fmt.Errorf("signed mandates belong to appid %s, and could no longer be found; make it the first of appids before removing the settings", held.Mandates.AppID)
		}
		held.Mandates = wechat.MandateSettings{}
		return nil
	})
	if err == nil {
		a.did("Removed the settings. Within a minute no WeChat Pay mandate is offered. Those that are signed are still charged.")
	}
	return err
}

func (a *Admin) editWechatMandates(ctx context.Context, action string, edit func(*wechat.AccountSecret) error) error {
	if _, _, err := installed(ctx, a.Stack); err != nil {
		return err
	}
	_, err := awsstack.Account.Edit(ctx, a.Stack, awsstack.Change{Action: action, Subject: "WeChat Pay"}, edit)
	return err
}

// SetAlipayMandates replaces the settings. What is not given goes back to its default.
func (a *Admin) SetAlipayMandates(ctx context.Context, given alipay.MandateSettings) error {
	_, err := awsstack.Alipay.Edit(ctx, a.Stack, awsstack.Change{Action: "mandates.stored", Subject: "Alipay"}, func(held *alipay.AccountSecret) error {
		if held.AppID == "" {
			return fmt.Errorf("this merchant has no Alipay account; begin with `%s`", a.Stack.Command("setup alipay FILES"))
		}
		held.Mandates = given
		return given.Check()
	})
	if err == nil {
		a.did("Stored the settings for Alipay's mandates.")
		a.next("In Alipay's console, set the application gateway (应用网关) to %s", a.Stack.NotifyURL(alipay.Name))
	}
	return err
}
