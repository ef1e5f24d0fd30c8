package e2e_test

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"daozhang/shared/app/access"
	"daozhang/shared/support/cached"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/web/console"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
)

type consoleMux []string

func (m *consoleMux) HandleFunc(pattern string, _ func(http.ResponseWriter, *http.Request)) {
	*m = append(*m, pattern)
}

// consolePaths gives a path for each route with that method, apart from signing in.
func consolePaths(t *testing.T, method string) (paths []string) {
	var mux consoleMux
	new(console.Server).Mount(&mux)
	for _, pattern := range mux {
		if path, ok := strings.CutPrefix(pattern, method+" "); ok && path != "/console/sign-in" {
			paths = append(paths, apiPathVariable.ReplaceAllString(path, "absent"))
		}
	}
	if paths == nil {
		t.Fatalf("the console has no %s route", method)
	}
	return paths
}

func TestConsoleAdmitsNobodyWithoutAStaffKey(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		u := consoleStranger(w)
		for key, refusal := range map[string]string{"": "not known", "dz_guess": "not known", apikeys.Hash(w.Info.OperatorKey): "not known", w.Info.APIKey: "merchant key cannot"} {
			page := u.post("/console/sign-in", url.Values{"key": {key}})
			if u.want(page, http.StatusOK, refusal); key != "" && strings.Contains(page.HTML, key) {
				t.Errorf("the page echoes %q", key)
			}
		}
		u.send("POST", "/console/sign-in?key="+w.Info.OperatorKey, nil, nil)
		madeUp := http.Header{"Cookie": {"daozhang_sign_in=MADEUP"}, "Authorization": {"Bearer " + w.Info.OperatorKey}}
		for _, method := range []string{"GET", "POST"} {
			for _, path := range consolePaths(t, method) {
				for _, header := range []http.Header{nil, madeUp} {
					if page := u.send(method, path, nil, header); !strings.HasPrefix(page.Header.Get("Location"), "/console/sign-in?") || page.HTML != "" {
						t.Errorf("%s %s gave %d", method, path, page.StatusCode)
					}
				}
			}
		}
		consoleWantAudit(w)
	})
}

func TestConsoleSignInIsGuardedAndStoredOnlyAsAHash(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		u := consoleStranger(w)
		cookie := u.send("POST", "/console/sign-in", url.Values{"key": {" " + w.Info.OperatorKey + "\n"}}, nil).Cookies()[0]
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/console" || len(cookie.Value) < 26 {
			t.Errorf("the cookie is %s", cookie)
		}
		page := u.get("/console/absent")
		u.want(page, http.StatusNotFound, "That was not found")
		for name, part := range map[string]string{"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Content-Security-Policy": "default-src 'none'; style-src 'sha256-"} {
			if !strings.Contains(page.Header.Get(name), part) {
				t.Errorf("%s is %q", name, page.Header.Get(name))
			}
		}
		stored := page.HTML
		var deleteAfter []string
		for _, item := range Must(dynamodb.NewFromConfig(w.Cloud.AWSConfig()).Scan(t.Context(), &dynamodb.ScanInput{TableName: new(w.Cloud.PhysicalID("LedgerTable"))}))(t).Items {
			for name, value := range item {
				if text, ok := value.(*types.AttributeValueMemberS); ok {
					stored += text.Value
				} else if seconds, ok := value.(*types.AttributeValueMemberN); ok && name == "delete_after" {
					deleteAfter = append(deleteAfter, seconds.Value)
				}
			}
		}
		if strings.Contains(stored, cookie.Value) || strings.Contains(stored, w.Info.OperatorKey) || !strings.Contains(stored, apikeys.Hash(cookie.Value)) {
			t.Error("the table and the page must hold the token's hash, and neither the token nor the key")
		}
		if want := strconv.FormatInt(time.Now().Add(console.SignInLife).Unix(), 10); !slices.Equal(deleteAfter, []string{want}) {
			t.Errorf("items are deleted after %v, want one after %s", deleteAfter, want)
		}
	})
}

func TestConsoleLeadsNowhereButToItself(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		u := consoleSignedIn(w, w.Info.OperatorKey)
		wanted := map[string]string{"/console/cases?status=RESOLVED": "/console/cases?status=RESOLVED"}
		for _, elsewhere := range []string{"https://shop.test/console", "//shop.test/console", `/\shop.test`, "/console/../v1/audit", "/console/%2e%2e/v1", "/consoles", "javascript:1", "/console\r\nX: y"} {
			wanted[elsewhere] = "/console"
		}
		for next, want := range wanted {
			back := u.tokens()
			back.Set("back", next)
			for _, page := range []consolePage{
				consoleStranger(w).send("POST", "/console/sign-in", url.Values{"key": {w.Info.SupportKey}, "next": {next}}, nil),
				u.send("GET", "/console/sign-in?next="+url.QueryEscape(next), nil, nil),
				u.send("POST", "/console/orders/absent/sync", back, nil),
			} {
				if got := page.Header.Get("Location"); got != want {
					t.Errorf("%q leads to %q, want %q", next, got, want)
				}
			}
		}
	})
}

func TestConsoleRefusesFormsFromElsewhere(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		u := consoleSignedIn(w, w.Info.OperatorKey)
		own, others := u.tokens(), consoleSignedIn(w, w.Info.OperatorKey).tokens()
		own.Set("key", w.Info.OperatorKey)
		for _, path := range consolePaths(t, "POST") {
			u.want(u.post(path, nil), http.StatusForbidden, "not from this sign-in")
			u.want(u.post(path, others), http.StatusForbidden, "not from this sign-in")
		}
		for _, path := range append(consolePaths(t, "POST"), "/console/sign-in") {
			for _, header := range []http.Header{{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"https://shop.test"}}} {
				u.want(u.send("POST", path, own, header), http.StatusForbidden, "not from this sign-in")
			}
		}
		consoleWantAudit(w, "operator console.signed_in", "operator console.signed_in")
	})
}

func TestConsoleLetsSupportOnlyReadSyncAndResend(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.CreatePaid("A1")
		u := consoleSignedIn(w, w.Info.SupportKey)
		for _, method := range []string{"GET", "POST"} {
			for _, path := range consolePaths(t, method) {
				last := path[strings.LastIndex(path, "/")+1:]
				if last == "sign-out" {
					continue
				}
				allowed := last == "sync" || last == "resend" || last == "test" || last == "downloads" || method == "GET" && last != "refund" && last != "erase"
				if page := u.send(method, path, u.tokens(), nil); page.StatusCode >= 500 || (page.StatusCode == http.StatusForbidden) == allowed {
					t.Errorf("%s %s gave %d", method, path, page.StatusCode)
				}
			}
		}
		if page := u.get("/console/orders/A1").HTML; strings.Contains(page, "A1/refund") || !strings.Contains(page, "A1/sync") {
			t.Error("support must be offered a sync and no refund")
		}
		consoleWantAudit(w, "support console.signed_in", "support order.synced")
	})
}

func TestConsoleSignInEnds(t *testing.T) {
	putKeys := func(w *World, keys ...apikeys.Entry) {
		Must(0, devstack.PutSecret(w.T.Context(), w.Stack, "ApiKeysSecret", apikeys.Secret{Keys: keys}))(w.T)
		w.Pass(cached.RereadGap)
	}
	for name, end := range map[string]func(consoleUser){
		"on signing out": func(u consoleUser) {
			u.want(u.post("/console/sign-out", u.tokens()), http.StatusOK, "You are signed out")
			consoleWantAudit(u.World, "operator console.signed_in", "operator console.signed_out")
		},
		"on expiry, however busy": func(u consoleUser) {
			Must(0, u.Cloud.PauseSchedule("CompensateFunction", "Sweep", true))(u.T)
			u.Pass(console.SignInLife - time.Second)
			u.want(u.get("/console/audit"), http.StatusOK, "Sign-in")
			u.Pass(time.Second)
		},
		"when its key is revoked, for good": func(u consoleUser) {
			putKeys(u.World, apikeys.Entry{Name: "operator", Role: access.Operator, SHA256: apikeys.Hash("dz_successor")})
			u.wantSignedOut()
			putKeys(u.World, apikeys.Entry{Name: "operator", Role: access.Operator, SHA256: apikeys.Hash(u.Info.OperatorKey)})
		},
		"when its key's role changes": func(u consoleUser) {
			putKeys(u.World, apikeys.Entry{Name: "operator", Role: access.Support, SHA256: apikeys.Hash(u.Info.OperatorKey)})
		},
		"when no key is left": func(u consoleUser) { putKeys(u.World) },
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(_ *testing.T, w *World) {
				u := consoleSignedIn(w, w.Info.OperatorKey)
				kept, form := u.copied(), u.tokens()
				end(u)
				kept.want(kept.post("/console/orders/A1/sync", form), http.StatusOK, "nothing was done")
				kept.wantSignedOut()
			})
		})
	}
}

func TestConsoleCanBeSwitchedOff(t *testing.T) {
	Run(t, Options{Parameters: map[string]string{"Console": "off"}}, func(t *testing.T, w *World) {
		u := consoleStranger(w)
		for _, method := range []string{"GET", "POST"} {
			for _, path := range append(consolePaths(t, method), "/console/sign-in") {
				u.want(u.send(method, path, url.Values{"key": {w.Info.OperatorKey}}, nil), http.StatusNotFound, "not_found")
			}
		}
		consoleWantAudit(w)
	})
}

func TestConsoleSaysWhenTheStackHasNoKeys(t *testing.T) {
	Run(t, Options{Unconfigured: true}, func(_ *testing.T, w *World) {
		u := consoleStranger(w)
		u.want(u.post("/console/sign-in", url.Values{"key": {w.Info.OperatorKey}}), http.StatusServiceUnavailable, "no usable keys")
	})
}
