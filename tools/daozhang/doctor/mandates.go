package doctor

import (
	"cmp"

	"daozhang/shared/channel/wechat"
)

// checkMandates finds nothing to say of an account that has none set up. No call shows what WeChat Pay has approved.
func (p *patient) checkMandates() Checks {
	const t topic = "WeChat Pay mandates"
	switch account := p.account.value; {
	case account.Mandates.Mode == "":
		return nil
	case account.SubMchID != "":
		return Checks{t.fail(p.Command("setup mandates remove"), "they are set up, and cannot be used in partner mode")}
	case account.APIv2Key == "":
		return Checks{t.fail(p.Command("setup apiv2-key set"), "there is no APIv2 key, so none can be signed, charged or ended")}
	default:
		return Checks{t.ok("set to mode %s and template %s, which only a signing can prove; terminations should go to %s",
			account.Mandates.Mode, cmp.Or(account.Mandates.PlanID, "named by each plan"), p.NotifyURL(wechat.Name+"/v2"))}
	}
}
