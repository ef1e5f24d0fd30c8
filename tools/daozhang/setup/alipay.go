package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"daozhang/shared/channel/alipay"
	"daozhang/tools/daozhang/awsstack"
	"daozhang/tools/daozhang/keys/alipaykeys"
	"daozhang/tools/daozhang/keys/keyfiles"
)

// AlipayInstallation is what a merchant brings from Alipay. Whatever the stack already holds may be left out.
type AlipayInstallation struct {
	Files                      *alipaykeys.Handout
	AppID, SellerID, QRProduct string
	WebhookURL                 string
	// Replace drops the merchant's Alipay keys in favour of these.
	Replace bool
}

// alipayApp is a merchant's two Alipay secrets.
type alipayApp struct {
	account alipay.AccountSecret
	key     alipay.KeySecret
}

func (a *Admin) storedAlipay(ctx context.Context, replace bool) (app alipayApp, err error) {
	if app.account, err = storedPart(ctx, a.Stack, awsstack.Alipay, replace); err == nil {
		app.key, err = storedPart(ctx, a.Stack, awsstack.AlipayKey, replace)
	}
	return app, err
}

// InstallAlipay fills in what is missing, once all of it has passed every check. Without Replace it overwrites no key.
func (a *Admin) InstallAlipay(ctx context.Context, in AlipayInstallation) error {
	old, err := a.storedAlipay(ctx, in.Replace)
	if err != nil {
		return err
	}
	app, err := a.mergeAlipay(old, in)
	if err != nil {
		return err
	}
	if from, to := keyfiles.Clean(old.account.SellerID), keyfiles.Clean(app.account.SellerID); from != to && awsstack.Alipay.Load(ctx, a.Stack).Has(a.Stack.Merchant) {
		if err := (replacement{a.Stack, alipay.Name, from, to}).check(ctx); err != nil {
			return err
		}
	}
	if err := a.checkFirstAccess(ctx, in.WebhookURL); err != nil {
		return err
	}
	if err := a.vetAlipay(ctx, app); err != nil {
		return err
	}
	changed, err := a.storeAlipay(ctx, old, app, awsstack.Change{Action: "stored", Subject: app.account.AppID, Overwrite: in.Replace})
	if err != nil {
		return err
	}
	mode := "key"
	if app.key.Certificate != "" {
		mode = "certificate"
	}
	a.did("%s Alipay app %s of seller %s, in %s mode.", storedOrKept(changed), app.account.AppID, app.account.SellerID, mode)
	if err := a.firstAccess(ctx, in.WebhookURL); err != nil {
		return err
	}
	a.next("Pay one fen through Alipay, since only a real notification proves the seller id.")
	a.next("For Alipay trades that you create yourself, the notify URL is %s", a.Stack.NotifyURL(alipay.Name))
	return nil
}

func (a *Admin) mergeAlipay(app alipayApp, in AlipayInstallation) (alipayApp, error) {
	appID, sellerID := keyfiles.Clean(in.AppID), keyfiles.Clean(in.SellerID)
	if in.Replace {
		app = alipayApp{account: alipay.AccountSecret{
			AppID: cmp.Or(appID, app.account.AppID), SellerID: cmp.Or(sellerID, app.account.SellerID), QRProduct: app.account.QRProduct, Mandates: app.account.Mandates,
		}}
	}
	key, alipays, err := in.Files.Credentials(app.key)
	if err != nil {
		return app, err
	}
	switch {
	case !fill(&app.account.AppID, appID) || !fill(&app.account.SellerID, sellerID):
		return app, fmt.Errorf("this merchant has Alipay app %.40q of seller %.40q: add another with --merchant NAME, or add --replace if the stored one is wrong", app.account.AppID, app.account.SellerID)
	case !fill(&app.account.PublicKey, alipays) && !alipaykeys.SamePublicKey(app.account.PublicKey, alipays):
		return app, a.differs("Alipay public key", "alipay rotate FILES")
	case app.key.PrivateKey == "":
		app.key = key
	case key.PrivateKey != "" && !alipaykeys.SameKey(app.key, key):
		return app, a.differs("key for the Alipay app", "alipay rotate FILES")
	}
	app.account.QRProduct = cmp.Or(in.QRProduct, app.account.QRProduct)
	switch {
	case app.account.PublicKey == "":
		return app, keyfiles.Mistakef(alipaykeys.GetPublicKey, "Alipay's public key is not among the files, and the app's own cannot stand in for it")
	case app.account.AppID == "" || app.account.SellerID == "":
		return app, errors.New("add --app-id with the app's APPID, and --seller-id with the account's PID (商户号), which is 16 digits that begin with 2088")
	}
	return app, nil
}

// vetAlipay refuses an app with which the stack could not take payments.
func (a *Admin) vetAlipay(ctx context.Context, app alipayApp) error {
	s := a.Stack
	_, expired := alipaykeys.FirstExpiry(app.account, app.key, time.Now())
	switch err := cmp.Or(alipaykeys.CheckPair(app.account, app.key), expired, awsstack.Alipay.Admits(ctx, s, app.account), awsstack.AlipayKey.Admits(ctx, s, app.key)); {
	case err != nil:
		return err
	case a.Offline:
		a.notTried("Alipay")
		return nil
	}
	return orOffline(alipaykeys.Try(ctx, s, app.account, app.key), "Alipay")
}

// storeAlipay replaces old with app. change.Action is the verb alone.
func (a *Admin) storeAlipay(ctx context.Context, old, app alipayApp, change awsstack.Change) (changed bool, _ error) {
	s := a.Stack
	// The key goes first, since it is the account that makes the buyer's page offer Alipay.
	verb := change.Action
	change.Action = "alipay_key." + verb
	keyChanged, err := awsstack.AlipayKey.Edit(ctx, s, change, swapping(old.key, app.key))
	if err != nil {
		return false, err
	}
	change.Action = "alipay_account." + verb
	if changed, err = awsstack.Alipay.Edit(ctx, s, change, swapping(old.account, app.account)); err != nil && keyChanged {
		err = fmt.Errorf("the app's key was stored and Alipay's may not have been, so run this again: %w", err)
	}
	return changed || keyChanged, err
}

// swapping is an edit that holds only while the secret is what was vetted.
func swapping[Format comparable](old, next Format) func(*Format) error {
	return func(held *Format) error {
		if *held != old && *held != next {
			return errors.New("someone else has just changed this merchant's Alipay settings, so yours were not stored")
		}
		*held = next
		return nil
	}
}

func (a *Admin) installedAlipay(ctx context.Context) (app alipayApp, err error) {
	if app.account, err = awsstack.Alipay.Read(ctx, a.Stack); err == nil {
		app.key, err = awsstack.AlipayKey.Read(ctx, a.Stack)
	}
	if errors.Is(err, awsstack.ErrEmpty) {
		err = fmt.Errorf("%w; begin with `%s`", err, a.Stack.Command("setup alipay FILES --app-id ID --seller-id ID"))
	}
	return app, err
}

func (a *Admin) alipayKeysOf(held *alipay.AccountSecret) pair[string] {
	return pair[string]{&held.PublicKey, &held.PreviousPublicKey, "Alipay public key", a.Stack.Command("setup alipay revoke")}
}

// RotateAlipay stores whatever is new among the files. Alipay's new key or certificate verifies beside the old one,
// and the app's new key replaces the old one.
func (a *Admin) RotateAlipay(ctx context.Context, files *alipaykeys.Handout) error {
	old, err := a.installedAlipay(ctx)
	if err != nil {
		return err
	}
	key, alipays, err := files.Credentials(old.key)
	if err != nil {
		return err
	}
	app := old
	if key.PrivateKey != "" && !alipaykeys.SameKey(old.key, key) {
		app.key = key
	}
	if alipays != "" && !alipaykeys.SamePublicKey(old.account.PublicKey, alipays) {
		if err := a.alipayKeysOf(&app.account).rotate(alipays); err != nil {
			return err
		}
	}
	if app == old {
		return errors.New("the files hold no key or certificate that the stack lacks")
	}
	if err := a.vetAlipay(ctx, app); err != nil {
		return err
	}
	if _, err := a.storeAlipay(ctx, old, app, awsstack.Change{Action: "rotated", Subject: app.account.AppID}); err != nil {
		return err
	}
	if app.key != old.key {
		a.did("Stored the app's new key. Every function signs with it within a minute.")
	}
	if app.account != old.account {
		a.did("Stored Alipay's new public key. The old one goes on verifying too.")
		a.next("Two days after Alipay has begun to sign with the new one, revoke the old one: %s", a.Stack.Command("setup alipay revoke"))
	}
	return nil
}

// RevokeAlipayPublicKey ends a rotation.
func (a *Admin) RevokeAlipayPublicKey(ctx context.Context, which Which) error {
	old, err := a.installedAlipay(ctx)
	if err != nil {
		return err
	}
	app := old
	if err := a.alipayKeysOf(&app.account).revoke(which); err != nil {
		return err
	}
	if err := a.vetAlipay(ctx, app); err != nil {
		return unchanged(err)
	}
	if _, err := a.storeAlipay(ctx, old, app, awsstack.Change{Action: "revoked", Subject: fmt.Sprintf("Alipay public key (%s)", which)}); err != nil {
		return err
	}
	a.revoked(which, "Alipay public key")
	return nil
}
