package wechatsim

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"daozhang/tools/simkit"
)

const (
	authorizePath = "/connect/oauth2/authorize"
	exchangePath  = "/sns/oauth2/access_token"
	codeLifetime  = 5 * time.Minute
	baseScope     = "snsapi_base"
)

var (
	authorizeOrder = regexp.MustCompile(`^appid=[^&]*&redirect_uri=[^&]*&response_type=code&scope=[^&]*&state=`)
	statePattern   = regexp.MustCompile(`^[a-zA-Z0-9]{1,128}$`)
)

// grant is what a sign-in's code stands for.
type grant struct {
	appID, openID  string
	expiresAt      time.Time
	snapshot, used bool
}

// SetSnapshotUser makes the sign-ins from now on those of the stand-in user of a page that WeChat only previews.
func (s *Simulator) SetSnapshotUser(snapshot bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshotUser = snapshot
}

// authorize sends the browser back with a code, and shows no prompt.
func (s *Simulator) authorize(w http.ResponseWriter, r *http.Request) {
	if err := s.checkAuthorize(r); err != nil {
		simkit.Cashier{Channel: "WeChat"}.Refuse(w, err)
		return
	}
	query, code, buyer := r.URL.Query(), simkit.RandomText(32), personOf(r)
	if buyer == (person{}) {
		buyer.id = simkit.NewPerson(w)
	}
	s.mu.Lock()
	if s.snapshotUser {
		buyer = person{id: code}
	}
	appID := query.Get("appid")
	s.grants[code] = &grant{appID: appID, openID: buyer.openID(appID), expiresAt: s.engine.Now().Add(codeLifetime), snapshot: s.snapshotUser}
	s.mu.Unlock()
	http.Redirect(w, r, simkit.AddQuery(query.Get("redirect_uri"), "code="+code+"&state="+query.Get("state")), http.StatusFound)
}

func (s *Simulator) checkAuthorize(r *http.Request) error {
	switch query := r.URL.Query(); {
	case !simkit.InWeChat(r):
		return errors.New("请在微信客户端打开链接 (open this link in WeChat)")
	case !authorizeOrder.MatchString(r.URL.RawQuery):
		return errors.New("该链接无法访问 (want appid, redirect_uri, response_type=code, scope and state, in that order)")
	case !s.hasAppID(query.Get("appid")):
		return errors.New("AppID 参数错误 (unknown appid)")
	case !s.onDomain(query.Get("redirect_uri")):
		return errors.New("10003 redirect_uri 域名与后台配置不一致 (redirect_uri is not on the registered domain)")
	case query.Get("scope") != baseScope:
		return errors.New("10005 此公众号并没有这些 scope 的权限 (the account has only snsapi_base)")
	case query.Get("state") == "":
		return errors.New("10013 state 不能为空 (state is empty)")
	case !statePattern.MatchString(query.Get("state")):
		return errors.New("state 参数错误 (want up to 128 letters and digits)")
	}
	return nil
}

// exchangeAnswer has either the first two fields or the others.
type exchangeAnswer struct {
	ErrCode      int    `json:"errcode,omitzero"`
	ErrMsg       string `json:"errmsg,omitzero"`
	AccessToken  string `json:"access_token,omitzero"`
	ExpiresIn    int    `json:"expires_in,omitzero"`
	RefreshToken string `json:"refresh_token,omitzero"`
	OpenID       string `json:"openid,omitzero"`
	Scope        string `json:"scope,omitzero"`
	SnapshotUser int    `json:"is_snapshotuser,omitzero"`
}

func errcode(code int, message string) exchangeAnswer {
	return exchangeAnswer{ErrCode: code, ErrMsg: message}
}

// exchange answers 200 even to refuse. The journal gets no query, which holds the AppSecret.
func (s *Simulator) exchange(w http.ResponseWriter, r *http.Request) {
	call := simkit.Call{At: s.engine.Now(), Operation: simkit.OpSignIn, Host: r.Host, URI: r.URL.Path}
	answered, query := s.engine.Record(call), r.URL.Query()
	var reply exchangeAnswer
	var fault simkit.Fault
	switch {
	case !s.hasAppID(query.Get("appid")):
		reply = errcode(40013, "invalid appid")
	case query.Get("secret") == "":
		reply = errcode(41004, "appsecret missing")
	case query.Get("secret") != s.appSecret:
		reply = errcode(40125, "invalid appsecret")
	default:
		fault = s.engine.Perform(r.Context(), call, func() { reply = s.redeem(query) })
	}
	if _, fails := cannedErrors[fault.Kind]; fails {
		reply = errcode(-1, "system error")
		if fault.Kind == simkit.FaultThrottle {
			reply = errcode(45011, "api minute-quota reach limit")
		}
		code, _ := strconv.Atoi(fault.Code) // A code of the v3 API leaves the default.
		reply = errcode(cmp.Or(code, reply.ErrCode), cmp.Or(fault.Message, reply.ErrMsg))
	}
	status, contentType, body := http.StatusOK, jsonContentType, string(simkit.Marshal(reply))
	if fault.Kind == simkit.FaultHTML {
		status, contentType, body = http.StatusBadGateway, "text/html", simkit.GatewayPage
	}
	status = cmp.Or(fault.Status, status)
	answered(status)
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // A caller that has gone cannot be told.
}

func (s *Simulator) redeem(query url.Values) exchangeAnswer {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.grants[query.Get("code")]
	switch {
	case query.Get("grant_type") != "authorization_code":
		return errcode(40002, "invalid grant_type")
	case query.Get("code") == "":
		return errcode(41008, "missing code")
	case g == nil || g.appID != query.Get("appid") || !s.engine.Now().Before(g.expiresAt):
		return errcode(40029, "invalid code")
	case g.used:
		return errcode(40163, "code been used")
	}
	g.used = true
	reply := exchangeAnswer{AccessToken: simkit.RandomText(64), ExpiresIn: 7200, RefreshToken: simkit.RandomText(64), OpenID: g.openID, Scope: baseScope}
	if g.snapshot {
		reply.SnapshotUser = 1
	}
	return reply
}

// person is whoever holds a browser. The zero person has never signed in.
type person struct{ id, chosenOpenID string }

func personOf(r *http.Request) person {
	return person{simkit.Cookie(r, simkit.PersonCookie), simkit.Cookie(r, simkit.OpenIDCookie)}
}

func (p person) openID(appID string) string {
	if p.chosenOpenID != "" || p.id == "" {
		return cmp.Or(p.chosenOpenID, SampleOpenID)
	}
	digest := sha256.Sum256([]byte(appID + "\n" + p.id))
	return "o" + base64.RawURLEncoding.EncodeToString(digest[:20])
}
