package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"daozhang/shared/app/access"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/webhook"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
)

const secretsManagerMaxBytes = 65536

// merchantsThatFit rounds down to a multiple of five, since real keys and URLs differ a little in length.
func merchantsThatFit[Settings any](t *testing.T, settings Settings) int {
	one := Must(json.Marshal(secrets.ByMerchant{"twelve-chars": Must(json.Marshal(settings))(t)}))(t)
	return secretsManagerMaxBytes / len(one) / 5 * 5
}

func TestAsManyMerchantsFitAsTheManualSays(t *testing.T) {
	manual := string(Must(os.ReadFile("../../../docs/channels.md"))(t))
	Run(t, Options{Merchants: []devstack.MerchantOptions{{Name: "tea", SubMerchant: true}}}, func(t *testing.T, w *World) {
		entry := apikeys.Entry{Name: "operator", Role: access.Operator, Merchant: "twelve-chars", SHA256: apikeys.Hash("key")}
		for what, fit := range map[string]int{
			"`MerchantKeySecret`, with the certificate": merchantsThatFit(t, w.MerchantKeySecret()),
			"`AlipayKeySecret`, in key mode":            merchantsThatFit(t, w.AlipayKeySecret()),
			"`ApiKeysSecret`, with three keys each":     merchantsThatFit(t, []apikeys.Entry{entry, entry, entry}),
			"`WebhooksSecret`, with one endpoint each":  merchantsThatFit(t, webhook.Secret{Endpoints: w.Endpoints}),
			"`WechatSecret`, for sub-merchants":         merchantsThatFit(t, w.As("tea").WechatSecret()),
		} {
			if row := fmt.Sprintf("| %s | %d |", what, fit); !strings.Contains(manual, row) {
				t.Errorf("docs/channels.md lacks the row %s", row)
			}
		}
	})
}
