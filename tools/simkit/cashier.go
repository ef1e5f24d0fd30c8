package simkit

import (
	"net/http"
	"net/url"
)

// Cashier is a channel's own page, as a buyer sees it. It has a Refusal, a Result, or else the buttons to pay and to cancel.
type Cashier struct {
	Channel, Description string
	Amount               int64
	Refusal, Result      string
	// Signing means that the buyer is asked to sign a mandate, in place of paying.
	Signing bool
}

// Show answers with the page. Like the channels', a refusal has the status 200.
func (c Cashier) Show(w http.ResponseWriter) {
	// There is no form-action, which would also govern the redirect to the merchant.
	writePage(w, http.StatusOK, "cashier.html", "", c)
}

// Refuse shows why the buyer cannot go on.
func (c Cashier) Refuse(w http.ResponseWriter, why error) {
	c.Refusal = why.Error()
	c.Show(w)
}

// Serve shows the buttons, and takes their form. pay returns where the buyer goes once it has paid.
// A buyer with nowhere to go is shown the result.
func (c Cashier) Serve(w http.ResponseWriter, r *http.Request, cancelURL string, pay func() (returnURL string, err error)) {
	var next string
	var err error
	switch r.PostFormValue("action") {
	case "pay":
		if c.Result = "支付成功 Paid"; c.Signing {
			c.Result = "签约成功 Signed"
		}
		next, err = pay()
	case "cancel":
		c.Result, next = "已取消 Cancelled", cancelURL
	}
	switch {
	case err != nil:
		c.Refuse(w, err)
	case next != "":
		http.Redirect(w, r, next, http.StatusSeeOther)
	default:
		c.Show(w)
	}
}

// AddQuery puts an encoded query after the one that address has. It returns nothing for an address that is empty or malformed.
func AddQuery(address, query string) string {
	u, err := url.Parse(address)
	if err != nil || address == "" {
		return ""
	}
	if u.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += query
	return u.String()
}
