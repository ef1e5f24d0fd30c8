// Package setup fills a stack's secrets, and adds, rotates and revokes what is in them.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"daozhang/shared/channel/wechat"
	"daozhang/shared/rules/payment"
	"daozhang/tools/daozhang/awsstack"
	"daozhang/tools/daozhang/keys/keyfiles"
	"daozhang/tools/daozhang/keys/wechatkeys"
)

// Admin changes one merchant of a stack. Its Report gathers what was done, and must be shown even after an error: it may hold a new key.
type Admin struct {
	Stack *awsstack.Stack
	// Offline stores credentials without trying them first.
	Offline bool
	Report  Report
}

// Report is what was done, and what to do next.
type Report struct {
	Done []string `json:"done"`
	// Secrets are new, and are never shown again.
	Secrets []NewSecret `json:"secrets"`
	Next    []string    `json:"next"`
}

// NewSecret is an API key or a webhook secret.
type NewSecret struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (a *Admin) did(format string, args ...any) {
	a.Report.Done = append(a.Report.Done, fmt.Sprintf(format, args...))
}

func (a *Admin) next(format string, args ...any) {
	a.Report.Next = withMissing(a.Report.Next, []string{fmt.Sprintf(format, args...)})
}

func (a *Admin) notTried(channel string) {
	a.next("Nothing was tried at %s, because of --offline. When it can be reached: %s", channel, a.Stack.Command("doctor"))
}

// Installation is what a merchant brings. Whatever the stack already holds may be left out.
type Installation struct {
	Files       *wechatkeys.Handout
	PublicKeyID string
	AppIDs      []string
	// APIv3Key returns the key if one was given. When it is needed, it may ask for it.
	APIv3Key   func(needed bool) (string, error)
	WebhookURL string
	// In partner mode the money goes to SubMchID. Provider names the merchant whose keys serve it, unless they are in Files.
	SubMchID  string
	SubAppIDs []string
	Provider  payment.Merchant
	// Replace drops the stack's WeChat Pay credentials in favour of these.
	Replace bool
}

// storedPart is what the merchant has in a secret so far. With replace, a malformed part counts as none.
func storedPart[Format any](ctx context.Context, s *awsstack.Stack, secret awsstack.Secret[Format], replace bool) (Format, error) {
	value, err := secret.Read(ctx, s)
	switch malformed := errors.Is(err, awsstack.ErrMalformed); {
	case malformed && !replace:
		return value, fmt.Errorf("%w; add --replace to write it afresh", err)
	case malformed || errors.Is(err, awsstack.ErrEmpty):
		return value, nil
	}
	return value, err
}

// Install fills in what is missing, once all of it has passed every check. Without Replace it overwrites nothing.
func (a *Admin) Install(ctx context.Context, in Installation) error {
	s := a.Stack
	account, err := storedPart(ctx, s, awsstack.Account, in.Replace)
	if err != nil {
		return err
	}
	if !in.Replace && in.Provider == "" && account.Provider != "" {
		in.Provider, in.SubMchID = account.Provider, cmp.Or(in.SubMchID, account.SubMchID)
	}
	if in.Provider != "" {
		return a.installUnderProvider(ctx, in)
	}
	key, err := storedPart(ctx, s, awsstack.MerchantKey, in.Replace)
	if err != nil {
		return err
	}
	givenAccount, givenKey, err := in.credentials(in.Replace || key.PrivateKey == "")
	if err != nil {
		return err
	}
	mergeKey := func(held *wechat.MerchantKeySecret) error { return a.mergeKey(held, givenKey, in.Replace) }
	mergeAccount := func(held *wechat.AccountSecret) error { return a.mergeAccount(held, givenAccount, in.Replace) }
	needsAPIv3Key := in.Replace || account.APIv3Key == ""
	if err := mergeAccount(&account); err != nil {
		return err
	}
	if err := mergeKey(&key); err != nil {
		return err
	}
	// The files are judged before the prompt, so that nobody types the key in vain.
	if err := checkPair(account, key); err != nil {
		return err
	}
	if err := a.checkWechatReplacement(ctx, account); err != nil {
		return err
	}
	if givenAccount.APIv3Key, err = in.APIv3Key(needsAPIv3Key); err != nil {
		return err
	}
	if givenAccount.APIv3Key = keyfiles.Clean(givenAccount.APIv3Key); needsAPIv3Key || givenAccount.APIv3Key != "" {
		if err := wechatkeys.CheckAPIv3Key(givenAccount.APIv3Key); err != nil {
			return err
		}
	}
	if err := mergeAccount(&account); err != nil {
		return err
	}
	if err := a.checkFirstAccess(ctx, in.WebhookURL); err != nil {
		return err
	}
	if err := a.vet(ctx, account, key); err != nil {
		return err
	}

	change := awsstack.Change{Action: "merchant_key.stored", Subject: key.SerialNo, Overwrite: in.Replace}
	changed, err := awsstack.MerchantKey.Edit(ctx, s, change, mergeKey)
	if err != nil {
		return err
	}
	a.did("%s the merchant's key, of certificate %s.", storedOrKept(changed), key.SerialNo)
	change.Action, change.Subject = "wechat_account.stored", account.MchID
	if changed, err = awsstack.Account.Edit(ctx, s, change, mergeAccount); err != nil {
		return err
	}
	verifiedBy := "Platform certificates are fetched for you"
	if account.PublicKeyID != "" {
		verifiedBy = "WeChat Pay's public key is " + account.PublicKeyID
	}
	a.did("%s merchant %s, with its APIv3 key and appid %s. %s.", storedOrKept(changed), account.MchID, strings.Join(account.AppIDs, ", "), verifiedBy)
	if account.SubMchID != "" {
		a.did("It is the service provider, and the money goes to sub-merchant %s.", account.SubMchID)
	}
	return a.finishWechat(ctx, in.WebhookURL)
}

func (a *Admin) finishWechat(ctx context.Context, webhookURL string) error {
	err := a.firstAccess(ctx, webhookURL)
	if err == nil {
		a.next("For trades that you create yourself, and refunds made in WeChat Pay's console, the notify URL is %s", a.Stack.NotifyURL(wechat.Name))
		a.next("Buyers on a phone need your domains and the AppSecret. See what is stored: %s", a.Stack.Command("setup checkout list"))
	}
	return err
}

func storedOrKept(changed bool) string {
	if changed {
		return "Stored"
	}
	return "Kept"
}

var appID = regexp.MustCompile(`^w[wx][0-9A-Za-z]{16}$`)

func cleanAppIDs(flag string, given []string) (ids []string, _ error) {
	for i, id := range given {
		// It is not quoted, since the AppSecret sits right beside it in the console.
		if id = keyfiles.Clean(id); !appID.MatchString(id) {
			return nil, fmt.Errorf("%s number %d is no appid, which is wx (or ww) and 16 more characters; the AppSecret and the gh_ id are not needed", flag, i+1)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (in Installation) credentials(needsKey bool) (account wechat.AccountSecret, key wechat.MerchantKeySecret, err error) {
	if account, err = in.subMerchant(); err != nil {
		return account, key, err
	}
	if needsKey || in.Files.HasMerchantKey() {
		if key, account.MchID, err = in.Files.MerchantKey(); err != nil {
			return account, key, err
		}
	}
	if account.AppIDs, err = cleanAppIDs("--appid", in.AppIDs); err != nil {
		return account, key, err
	}
	account.PublicKeyID, account.PublicKey, err = in.Files.PublicKey(in.PublicKeyID)
	return account, key, err
}

func (a *Admin) differs(what, rotate string) error {
	return fmt.Errorf("the stack holds another %s, and setup overwrites nothing: move to the new one with `%s`, or add --replace if the stored one is wrong", what, a.Stack.Command("setup "+rotate))
}

func (a *Admin) mergeKey(held *wechat.MerchantKeySecret, given wechat.MerchantKeySecret, replace bool) error {
	if given.PrivateKey == "" {
		return nil
	}
	if !replace && held.PrivateKey != "" && (!strings.EqualFold(keyfiles.Clean(held.SerialNo), given.SerialNo) || !wechatkeys.SameKey(held.PrivateKey, given.PrivateKey)) {
		return a.differs("merchant key", "merchant-key rotate FILES")
	}
	*held = given
	return nil
}

// fill gives an empty field the value, and reports whether the two then agree.
func fill(field *string, value string) (agrees bool) {
	if *field == "" {
		*field = value
	}
	return value == "" || keyfiles.Clean(*field) == keyfiles.Clean(value)
}

// outlivesReplace is what the files say nothing of. Above all, the money goes on to the same sub-merchant.
func outlivesReplace(held, given wechat.AccountSecret) (kept wechat.AccountSecret) {
	if held.MchID != given.MchID {
		return kept
	}
	kept.APIv2Key, kept.PreviousAPIv2Key, kept.Mandates = held.APIv2Key, held.PreviousAPIv2Key, held.Mandates
	if len(given.AppIDs) == 0 {
		kept.AppIDs = held.AppIDs
	}
	if given.SubMchID == "" {
		kept.SubMchID, kept.SubAppIDs = held.SubMchID, held.SubAppIDs
	}
	return kept
}

func (a *Admin) mergeAccount(held *wechat.AccountSecret, given wechat.AccountSecret, replace bool) error {
	if replace {
		*held = outlivesReplace(*held, given)
	}
	if held.MchID != "" && held.SubMchID == "" && given.SubMchID != "" && !replace {
		return fmt.Errorf("that would send this merchant's money to %s: add the sub-merchant with --merchant NAME --provider %s and no files, or add --replace", given.SubMchID, a.Stack.Merchant)
	}
	switch {
	case !fill(&held.MchID, given.MchID):
		return fmt.Errorf("these files are for merchant %s, and the stack is for %.40q; each merchant has one merchant id, so add this one with --merchant NAME, or add --replace if the stored one is wrong", given.MchID, held.MchID)
	case !fill(&held.APIv3Key, given.APIv3Key):
		return a.differs("APIv3 key", "apiv3-key rotate")
	case !fill(&held.PublicKeyID, given.PublicKeyID) || !fill(&held.PublicKey, given.PublicKey) && !wechatkeys.SameKey(held.PublicKey, given.PublicKey):
		return a.differs("WeChat Pay public key", "public-key rotate FILES")
	}
	if err := mergeSubMerchant(held, given); err != nil {
		return err
	}
	held.AppIDs = withMissing(held.AppIDs, given.AppIDs)
	switch {
	case held.MchID == "":
		return errors.New("the merchant id is read from apiclient_cert.pem, so give that and apiclient_key.pem too")
	case len(held.AppIDs) == 0:
		return errors.New("add --appid with the appid that is bound to your merchant id; WeChat Pay's console lists it under 产品中心 > AppID账号管理")
	}
	return nil
}

func checkPair(account wechat.AccountSecret, key wechat.MerchantKeySecret) error {
	if key.Certificate != "" {
		if _, err := wechatkeys.CheckCertificate(account.MchID, key, time.Now()); err != nil {
			return err
		}
	}
	return wechatkeys.CheckPublicKey(account, key)
}

// vet refuses credentials with which the stack could not take payments.
func (a *Admin) vet(ctx context.Context, account wechat.AccountSecret, key wechat.MerchantKeySecret) error {
	if err := checkPair(account, key); err != nil {
		return err
	}
	if err := awsstack.Account.Admits(ctx, a.Stack, account); err != nil {
		return err
	}
	if err := awsstack.MerchantKey.Admits(ctx, a.Stack, key); err != nil {
		return err
	}
	return a.try(ctx, wechatkeys.ForTrial(a.Stack.Merchant, account, awsstack.Account.Load(ctx, a.Stack).All()), key)
}

func (a *Admin) try(ctx context.Context, account wechat.AccountSecret, key wechat.MerchantKeySecret) error {
	if a.Offline {
		a.notTried("WeChat Pay")
		return nil
	}
	trial, err := wechatkeys.Try(ctx, a.Stack, account, key)
	if err == nil {
		err = wechatkeys.Judge(trial, account)
	}
	if err == nil && len(trial.Certificates) == 0 {
		a.next("The APIv3 key is not proven, since in public-key mode only a notification can do that. After the next payment: %s", a.Stack.Command("doctor"))
	}
	return orOffline(err, "WeChat Pay")
}

// unchanged explains a change that was turned down before any write. No answer says nothing of how the stack would fare.
func unchanged(err error) error {
	if errors.Is(err, keyfiles.ErrNoAnswer) {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	return fmt.Errorf("nothing was changed, because afterwards %w", err)
}

func orOffline(err error, channel string) error {
	if errors.Is(err, keyfiles.ErrNoAnswer) {
		return fmt.Errorf("%w; try again, or add --offline to go on without %s's word", err, channel)
	}
	return err
}
