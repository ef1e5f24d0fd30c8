package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/web/webpage"
)

// SignInLife is one shift. Use does not lengthen it.
const SignInLife = 12 * time.Hour

var (
	errSignedOut = errors.New("not signed in")
	errNoKeys    = &payment.Error{Kind: payment.Unavailable, Code: "no_keys"}
)

// signedIn admits a live sign-in, and a POST only along with that sign-in's form token.
func signedIn(handle handler) handler {
	return func(req *request) error {
		reading := req.r.Method == http.MethodGet
		switch err := req.resume(); {
		case errors.Is(err, errSignedOut):
			next := req.r.URL.RequestURI()
			if !reading {
				next = req.field("back")
				req.setFlash(flash{Key: "problem.signed_out"})
			}
			return req.redirect(signInPath + "?" + url.Values{"next": {inConsole(next)}}.Encode())
		case err != nil:
			return err
		case !reading && !hmac.Equal([]byte(req.field("csrf")), []byte(req.formToken())):
			return errForged
		}
		return handle(req)
	}
}

func (req *request) resume() error {
	ctx, token := req.r.Context(), webpage.Cookie(req.r, signInCookie)
	if token == "" {
		return errSignedOut
	}
	session, err := access.SignInOf(ctx, req.App.Engine.Store, apikeys.Hash(token))
	if errors.Is(err, table.ErrNotFound) {
		return errSignedOut
	} else if err != nil {
		return fmt.Errorf("read the sign-in: %w", err)
	}
	user, err := req.userOf(session.KeyHash)
	if err != nil && !errors.Is(err, errNoKeys) {
		return err
	}
	if string(user.Role) != session.Role || user.Expired() || !req.App.Engine.Now().Before(session.ExpiresAt) {
		// It is deleted, so that putting the key back does not bring it back.
		if err := req.end(session); err != nil {
			return err
		}
		return errSignedOut
	}
	req.user, req.session, req.token = user, session, token
	return nil
}

// userOf goes by keys read in the last few seconds. An unknown key has no role, and nor has any while the secret is unusable.
func (req *request) userOf(keyHash string) (apikeys.Identity, error) {
	keys, err := req.Keys.Recent(req.r.Context())
	if errors.Is(err, cached.ErrUnusable) || errors.Is(err, cached.ErrNotConfigured) {
		return apikeys.Identity{}, errNoKeys
	}
	for _, other := range keys {
		req.severalMerchants = req.severalMerchants || other.Merchant != payment.DefaultMerchant
	}
	return keys[keyHash], err
}

func (req *request) end(session access.SignIn) error {
	if err := session.End(req.r.Context(), req.App.Engine.Store); err != nil {
		return fmt.Errorf("end the sign-in: %w", err)
	}
	req.dropCookie(signInCookie)
	return nil
}

// formToken can be worked out only from the cookie, and does not give the cookie away.
func (req *request) formToken() string {
	mac := hmac.New(sha256.New, []byte(req.token))
	mac.Write([]byte("form"))
	return hex.EncodeToString(mac.Sum(nil))
}

func (req *request) signInPage() error {
	if req.resume() == nil {
		return req.redirect(req.param("next"))
	}
	return show(req, http.StatusOK, "sign-in", "sign_in", inConsole(req.param("next")))
}

func (req *request) signIn() error {
	keyHash := apikeys.Hash(strings.TrimSpace(req.field("key")))
	user, err := req.userOf(keyHash)
	if err != nil {
		return err
	}
	if user.Role != access.Operator && user.Role != access.Support || user.Expired() {
		refusal := flash{Key: "problem.unknown_key"}
		if user.Role == access.Merchant {
			refusal.Key = "problem.merchant_key"
		} else if user.Expired() {
			refusal.Key = "problem.expired_key"
		}
		req.Log.WarnContext(req.r.Context(), "console sign-in refused", "actor", user.Actor, "code", refusal.Key)
		req.setFlash(refusal)
		return req.redirect(signInPath + "?" + url.Values{"next": {inConsole(req.field("next"))}}.Encode())
	}
	return access.Audit(req.r.Context(), req.App.Engine, user.Caller, "console.signed_in", string(user.Role), func() error {
		// The new cookie replaces the old one, whose sign-in could then never be signed out of.
		if old := webpage.Cookie(req.r, signInCookie); old != "" {
			if err := (access.SignIn{TokenHash: apikeys.Hash(old)}).End(req.r.Context(), req.App.Engine.Store); err != nil {
				return fmt.Errorf("end the earlier sign-in: %w", err)
			}
		}
		token := req.App.Engine.Random()
		session := access.SignIn{TokenHash: apikeys.Hash(token), KeyHash: keyHash, Role: string(user.Role), ExpiresAt: req.App.Engine.Now().Add(SignInLife)}
		// The token is new, so a duplicate is the SDK repeating a put whose answer was lost.
		if err := engine.Ignore(session.Begin(req.r.Context(), req.App.Engine.Store), engine.ErrDuplicate); err != nil {
			return fmt.Errorf("store the sign-in: %w", err)
		}
		req.cookies().Set(req.w, signInCookie, token, SignInLife)
		return req.redirect(req.field("next"))
	})
}

// signOut alone acts before it is audited: a log that cannot be written must not keep anyone signed in.
func (req *request) signOut() error {
	repeated := errors.Is(req.session.UseForm(req.r.Context(), req.App.Engine.Store, "sign-out"), engine.ErrDuplicate)
	if err := req.end(req.session); err != nil {
		return err
	}
	if !repeated {
		if err := access.Audit(req.r.Context(), req.App.Engine, req.user.Caller, "console.signed_out", req.session.Role, func() error { return nil }); err != nil {
			return err
		}
	}
	req.setFlash(flash{Key: "done.sign_out"})
	return req.redirect(signInPath)
}
