package payment

// ErasedText stands for a channel's message that may have quoted the buyer.
const ErasedText = "(erased)"

// Erase removes what an order says of its buyer, for good. It changes no amount and no status: a code that the buyer
// holds can still pay the order, and a refund goes on. The user id stays, hidden, until the order's copies are erased too.
type Erase struct{}

// Action implements Command.
func (Erase) Action() string { return "order.erased" }

func (Erase) apply(d *draft) error {
	if !d.Erased() {
		d.ErasedAt = d.now
	}
	return nil
}

// Erased reports whether the order's buyer has been erased.
func (o *Order) Erased() bool { return !o.ErasedAt.IsZero() }

// RepeatedBy is Terms.Repeats for a stored order. What has been erased cannot be compared.
func (o *Order) RepeatedBy(terms Terms) error {
	if o.Erased() {
		terms.erase()
		terms.UserID = o.UserID
	}
	return terms.Repeats(o.Terms)
}

func (t *Terms) erase() {
	t.Metadata, t.ReturnURL, t.ChannelOptions = nil, "", nil
	t.Payment.erase()
}

func (r *Request) erase() { r.PayerID, r.ClientIP = "", "" }

// Erased is the receipt without its payer and the merchant's text.
func (r Receipt) Erased() *Receipt {
	r.PayerID, r.Attach = "", ""
	return &r
}

// NoteByPerson reports whether the note of a case that ended this way is a person's text.
func (a CaseAction) NoteByPerson() bool { return a != ActionCleared }

func (r *Refund) erase() {
	// Every retry of a call must send what the first one did.
	if r.Reason = ""; r.Status != RefundPending {
		r.Intent.Reason = ""
	}
}

func (c *Case) erase() {
	if c.Resolution.Action.NoteByPerson() {
		c.Resolution.Note = ""
	}
}

// keepErased ends every decision about an erased order, so that no later news or request brings anything back.
func (d *draft) keepErased() {
	d.erase()
	d.Fulfilment.Reference = ""
	for i := range d.Payments {
		p := &d.Payments[i]
		p.Intent.erase()
		// A signed link spells out the return URL and the channel options.
		if p.PayParams = (PayParams{}); p.Failure != "" {
			p.Failure = ErasedText
		}
		if p.Receipt != nil {
			p.Receipt = p.Receipt.Erased()
		}
	}
	for i := range d.Refunds {
		d.Refunds[i].erase()
	}
	for i := range d.Cases {
		d.Cases[i].erase()
	}
	for _, event := range d.events {
		if event.Refund != nil {
			event.Refund.erase()
		}
		if event.Case != nil {
			event.Case.erase()
		}
	}
}

// PossibleFacts has the identity of every fact that the order's payments and refunds can have come with. Facts are
// stored by what they say and not by order, and one that changed nothing is in no history.
func (o *Order) PossibleFacts() (facts []Fact) {
	add := func(p *Payment, news News) {
		facts = append(facts, Fact{Merchant: o.Merchant, Trade: p.Trade, Source: FromNotification, News: news})
	}
	for i := range o.Payments {
		p := &o.Payments[i]
		add(p, &Closure{})
		// A refund that was given no number has its trade's.
		add(p, RefundHint(p.Trade.No))
		if id := o.transactionOf(p); id != "" {
			add(p, PaymentHint(id))
			for _, extent := range []RefundExtent{"", RefundedSome, RefundedAll} {
				add(p, &Receipt{TransactionID: id, Refunded: extent})
			}
		}
	}
	for _, r := range o.Refunds {
		add(&o.Payments[r.Payment], RefundHint(r.OutNo))
		for _, status := range refundProgress[1:] {
			add(&o.Payments[r.Payment], &RefundReport{RefundID: r.ChannelID, Status: status})
		}
	}
	return facts
}
