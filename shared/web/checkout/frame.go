package checkout

import (
	"cmp"
	_ "embed"
	"html/template"
	"net/http"
	"regexp"
	"strings"

	"daozhang/shared/rules/payment"
	"daozhang/shared/web/webpage"
)

var (
	//go:embed frame.html
	frameMarkup string

	emailAddress = regexp.MustCompile(`^[\w.+-]+@[\w.-]+$`)
	phoneNumber  = regexp.MustCompile(`^\+?[\d -]{5,}$`)
)

// layout is frame.html around one page's content, with the policy that admits that page's style and script.
type layout struct {
	*template.Template
	policy string
}

func layoutOf(content, style, script, directives string) layout {
	parsed := template.New("frame").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) }, //nolint:gosec // our own embedded file
		"script": func() template.JS { return template.JS(script) },  //nolint:gosec // our own embedded file
		"yuan":   func(amount payment.Fen) string { return "¥" + webpage.Grouped(amount) },
	})
	// An image can only be the shop's logo.
	return layout{
		template.Must(parsed.Parse(content + frameMarkup)),
		"default-src 'none'; script-src " + webpage.HashSource(script) + "; style-src " + webpage.HashSource(style) +
			"; connect-src 'self'; img-src data: https:; base-uri 'none'; frame-ancestors 'none'; " + directives,
	}
}

func (l layout) headers(text *wording) webpage.Headers {
	return webpage.Headers{Language: text.Tag, Policy: l.policy, Referrer: "no-referrer"}
}

// frame fills frame.html. A Problem takes the place of the page's content. It is About something, and Back leads away from it.
type frame struct {
	Text            *wording
	Title, Subtitle string
	// Accent is the channel whose colour the page takes.
	Accent           payment.Channel
	LogoURL, Support string
	SupportLink      template.URL
	Problem          message
	About, Back      string
}

// frameOf uses title for a shop that has no name.
func frameOf(text *wording, shop Shop, title string) frame {
	return frame{Text: text, Title: cmp.Or(shop.Name, title), LogoURL: shop.LogoURL, Support: shop.Support, SupportLink: contactLink(shop.Support)}
}

func (f frame) say(w http.ResponseWriter, status int, problem message) error {
	f.Problem = problem
	return webpage.Write(w, status, checkoutLayout.headers(f.Text), checkoutLayout.Template, f)
}

// language is remembered in a cookie, since a channel sends the buyer back to the page's plain URL.
func (s *Server) language(w http.ResponseWriter, r *http.Request) webpage.Language {
	section, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return webpage.Cookies{Path: "/" + section, PlainHTTP: s.PlainHTTP}.Language(w, r)
}

// contactLink is empty for a contact that is only words.
func contactLink(contact string) template.URL {
	var link string
	switch {
	case emailAddress.MatchString(contact):
		link = "mailto:" + contact
	case phoneNumber.MatchString(contact):
		link = "tel:" + strings.ReplaceAll(contact, " ", "")
	case strings.HasPrefix(contact, "https://") && !strings.Contains(contact, " "):
		link = contact
	}
	return template.URL(link) //nolint:gosec // each case fixes the scheme
}

func (s *Server) writeErrorPage(w http.ResponseWriter, r *http.Request, err error) int {
	text := wordings[s.language(w, r)]
	status, problem := http.StatusInternalServerError, text.Broken
	if payment.IsKind(err, payment.NotFound) {
		status, problem = http.StatusNotFound, text.Unknown
	}
	// This page knows no merchant, so it is titled for the channels at which anyone has an account.
	var inUse []payment.Channel
	_ = s.Payments.Channels.Each(r.Context(), func(_ payment.Merchant, name payment.Channel) error { // those that are known will do
		inUse = append(inUse, name)
		return nil
	})
	_ = frameOf(text, Shop{}, text.titleFor(inOrder(inUse))).say(w, status, problem) // fixed text in a fixed template cannot fail
	return status
}
