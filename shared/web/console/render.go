package console

import (
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"daozhang/shared/app/access"
	"daozhang/shared/rules/payment"
	"daozhang/shared/support/cached"
	"daozhang/shared/web/apikeys"
	"daozhang/shared/web/webpage"
	"daozhang/shared/wire"
	"daozhang/shared/wire/timeline"
)

var (
	//go:embed pages/*.html
	markup embed.FS
	//go:embed console.css
	style string

	policy = "default-src 'none'; style-src " + webpage.HashSource(style) + "; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

	// Templates are parsed on first use, so that the API's cold start does not pay for them.
	templates = cached.PerKey(parse)
)

func parse(locale timeline.Locale) *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(style) }, //nolint:gosec // our own embedded file
		"t": func(key string, args ...any) (string, error) {
			if message, known := messages[key]; known {
				return fmt.Sprintf(locale.Text(message), args...), nil
			}
			return "", fmt.Errorf("there is no message %q", key)
		},
		"term": func(group string, value any, args ...any) string {
			return termOf(locale, group, fmt.Sprint(value), args...).Label
		},
		"badge":  func(group string, value any) badge { return termOf(locale, group, fmt.Sprint(value)) },
		"reason": func(recorded string) string { return locale.Reason(recorded, yuan) },
		"note":   func(c wire.Case) string { return locale.Note(c, yuan) },
		"yuan":   yuan, "money": money, "verdict": verdictOf, "when": when, "day": payment.DateOf, "json": indented,
	}).ParseFS(markup, "pages/*.html"))
}

// text is a message in the reader's language, for what is not put into words by a page.
func (req *request) text(key string, args ...any) string {
	return fmt.Sprintf(timeline.Locale{English: req.language == webpage.English}.Text(messages[key]), args...)
}

type badge struct {
	Label string
	Tone  tone
}

func yuan(amount payment.Fen) string {
	if amount < 0 {
		return "−" + yuan(-amount)
	}
	return "¥" + webpage.Grouped(amount)
}

// money is for an amount that need not be in yuan.
func money(amount payment.Fen, currency string) string {
	if currency == "" || currency == payment.CNY {
		return yuan(amount)
	}
	return amount.In(currency)
}

func when(t time.Time) string { return t.In(payment.ChinaTime).Format(time.DateTime) }

// indented is JSON for people. The template escapes it as it does any text.
func indented(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.String(), err
}

// frame is what surrounds every page.
type frame struct {
	// Title is the key of a message. Section is the part of the path that follows /console/.
	Title, Section, Stack, Version string
	User                           apikeys.Identity
	// Merchant is set on a stack that has several.
	Merchant   payment.Merchant
	Flash      *flash
	here       url.URL
	csrf, once string
}

// Operator says whether to offer what a support key would be refused.
func (f frame) Operator() bool { return f.User.Role == access.Operator }

// Param is a query parameter of this page.
func (f frame) Param(name string) string { return f.here.Query().Get(name) }

// With is this page's URL with one parameter changed.
func (f frame) With(name, value string) string {
	query := f.here.Query()
	query.Set(name, value)
	return f.here.Path + "?" + query.Encode()
}

// Here is this page's path.
func (f frame) Here() string { return f.here.Path }

type formFields struct{ CSRF, Once, Back string }

// Form is the hidden fields of an action that leads back to the given page.
func (f frame) Form(back string) formFields { return formFields{f.csrf, f.once, back} }

// Sections are the pages in the menu, after the first.
func (frame) Sections() []string {
	return []string{"orders", "refunds", "subscriptions", "cases", "dead-letters", "endpoints", "reconciliation", "audit"}
}

type page[Content any] struct {
	frame
	Data Content
}

func show[Content any](req *request, status int, name, title string, content Content) error {
	f := frame{Title: title, Stack: req.Stack, Version: req.Version, User: req.user, Flash: req.takeFlash(), here: *req.r.URL, csrf: req.formToken(), once: req.App.Engine.Random()}
	f.Section, _, _ = strings.Cut(strings.TrimPrefix(req.r.URL.Path, home+"/"), "/")
	if f.Section == "invoices" || f.Section == "plans" {
		f.Section = "subscriptions"
	}
	if req.severalMerchants {
		f.Merchant = req.user.Merchant
	}
	if req.r.Method != http.MethodGet {
		f.here = url.URL{Path: home}
	}
	locale := timeline.Locale{English: req.language == webpage.English, Channel: string(req.pageChannel())}
	// With no referrer at all, a browser would also withhold the Origin that the cross-origin check falls back on.
	headers := webpage.Headers{Language: locale.Text(messages["tag"]), Policy: policy, Referrer: "same-origin"}
	return webpage.Write(req.w, status, headers, templates(locale).Lookup(name), page[Content]{f, content})
}
