package e2e_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"daozhang/shared/app/access"
	"daozhang/shared/aws/secrets"
	"daozhang/shared/support/cached"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/wire"
	"daozhang/tools/client"
	"daozhang/tools/local/devstack"
	. "daozhang/tools/test/stacktest"
)

// apiSend sends a request such as "GET /v1/events" with body as it stands.
func apiSend(t *testing.T, as client.Client, request, body string) (json.RawMessage, error) {
	method, path, _ := strings.Cut(request, " ")
	return client.Do[json.RawMessage](t.Context(), as, method, path, []byte(body))
}

func apiStatus(t *testing.T, as client.Client, request string) int {
	t.Helper()
	_, err := apiSend(t, as, request, "")
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status
	}
	Must(0, err)(t)
	return http.StatusOK
}

var apiPathVariable = regexp.MustCompile(`\{\w+\}`)

// apiRoutes returns each route under /v1, with the roles that the OpenAPI file gives it.
func apiRoutes(t *testing.T) map[string][]any {
	routes := map[string][]any{}
	for path, item := range Must(Spec())(t).Paths.Map() {
		for method, operation := range item.Operations() {
			if strings.HasPrefix(path, "/v1/") {
				routes[method+" "+path], _ = operation.Extensions["x-roles"].([]any)
			}
		}
	}
	return routes
}

func apiWithKey(w *World, key string) client.Client {
	return client.Client{URL: w.Info.APIURL, Key: key, HTTP: w.HTTP}
}

func TestEveryRouteAdmitsExactlyItsRoles(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		for route, roles := range apiRoutes(t) {
			request := apiPathVariable.ReplaceAllString(route, "absent")
			for _, key := range []string{"", "dz_unknown", apikeys.Hash(w.Info.OperatorKey)} {
				if status := apiStatus(t, apiWithKey(w, key), request); status != http.StatusUnauthorized {
					t.Errorf("%s with the key %q got %d", route, key, status)
				}
			}
			for role, as := range map[string]client.Client{"merchant": w.Merchant, "operator": w.Operator, "support": w.Support} {
				status := apiStatus(t, as, request)
				if status == http.StatusUnauthorized || status >= 500 || (status == http.StatusForbidden) == slices.Contains(roles, any(role)) {
					t.Errorf("%s as %s got %d, and is for %v", route, role, status, roles)
				}
			}
			moves := strings.HasPrefix(route, "POST") && !regexp.MustCompile(`/(sync|resend|exports|test)$`).MatchString(route)
			if !slices.Contains(roles, "operator") || moves && slices.Contains(roles, "support") {
				t.Errorf("%s is for %v: an operator may do everything, and support may only read, export, sync and resend", route, roles)
			}
		}
	})
}

func TestKeysAreAddedAndRevokedWithoutADeploy(t *testing.T) {
	Run(t, Options{}, func(t *testing.T, w *World) {
		w.Create("A1")
		added := apiWithKey(w, "dz_added")
		Must(0, devstack.PutSecret(t.Context(), w.Stack, "ApiKeysSecret", apikeys.Secret{Keys: []apikeys.Entry{
			{Name: "till-2", Role: access.Merchant, SHA256: strings.ToUpper(apikeys.Hash(added.Key))},
		}}))(t)
		w.Pass(cached.RereadGap)
		Must(added.Close(t.Context(), "A1"))(t)
		if history := Must(added.History(t.Context(), "A1"))(t); history[0].Actor != "merchant" || !slices.ContainsFunc(history, func(change wire.HistoryEntry) bool { return change.Actor == "till-2" }) {
			t.Errorf("the audit trail does not name the keys: %+v", history)
		}

		Must(0, devstack.PutSecret(t.Context(), w.Stack, "ApiKeysSecret", apikeys.Secret{Keys: []apikeys.Entry{}}))(t)
		w.Pass(secrets.MaxAge)
		for _, revoked := range []client.Client{added, w.Merchant} {
			_, err := revoked.Order(t.Context(), "A1")
			WantRefusal(t, err, http.StatusUnauthorized, "unauthorized")
		}
	})
}

func TestAStackWithoutUsableKeysServesNobody(t *testing.T) {
	Run(t, Options{Unconfigured: true}, func(t *testing.T, w *World) {
		for route := range apiRoutes(t) {
			_, err := apiSend(t, w.Operator, apiPathVariable.ReplaceAllString(route, "A1"), "")
			if refusal := WantRefusal(t, err, http.StatusUnauthorized, "unauthorized"); !strings.Contains(refusal.Message, "ApiKeysSecret") {
				t.Errorf("%s does not say what to fill in: %s", route, refusal.Message)
			}
		}
		good := apikeys.Entry{Name: "shop", Role: access.Merchant, SHA256: apikeys.Hash(w.Info.APIKey)}
		for why, bad := range map[string]apikeys.Entry{
			"key 2: sha256 must be":  {Name: "till", Role: access.Merchant, SHA256: w.Info.OperatorKey},
			"key 2: sha256 is that":  {Name: "till", Role: access.Merchant, SHA256: apikeys.Hash("")},
			"key 2: name must be":    {Name: "my till", Role: access.Merchant, SHA256: apikeys.Hash("other")},
			"key 2: role must be":    {Name: "till", Role: "admin", SHA256: apikeys.Hash("other")},
			"key 2: the same key is": good,
		} {
			Must(0, devstack.PutSecret(t.Context(), w.Stack, "ApiKeysSecret", apikeys.Secret{Keys: []apikeys.Entry{good, bad}}))(t)
			w.Pass(secrets.MaxAge)
			_, err := w.Merchant.Order(t.Context(), "A1")
			WantRefusal(t, err, http.StatusServiceUnavailable, "not_configured")
			if !slices.ContainsFunc(w.Logs.Lines(), func(line string) bool { return strings.Contains(line, why) }) {
				t.Errorf("no log line says %q", why)
			}
		}

		Must(0, w.Configure(t.Context(), w.Endpoints))(t)
		w.Pass(secrets.MaxAge)
		w.CreatePaid("A1")
	})
}
