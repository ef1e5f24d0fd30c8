package checkout

import (
	"fmt"
	"time"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/web/webpage"
	"daozhang/shared/wire"
)

// managePage is all that manage.html can see of a subscription.
type managePage struct {
	frame
	Language webpage.Language
	Path     string
	Version  int
	// Awaiting means that a signature, a charge or a payment may come at any moment.
	Awaiting bool

	Plan   billing.Plan
	Status billing.Status
	// Standing names the status, and Keeps says what the buyer has until when.
	Standing, Keeps string
	Next            *nextCharge
	Open, Past      []wire.Invoice
	Older           *string
	Usage           wire.Usage
	Partial         bool

	// Wallet names the mandate's channel. ToSign is the plan that a signature would be for.
	Wallet  string
	ToSign  *nextCharge
	QR      QR
	OnPhone bool

	// IfCanceled is what a cancellation would leave. It is empty once there is nothing to cancel.
	IfCanceled string
	ReturnURL  string
}

// nextCharge is the next period's price, and the day on which it is due or may first be charged.
type nextCharge struct {
	Plan billing.Plan
	On   time.Time
	How  string
}

func managePageOf(s *billing.Subscription, text *wording, now time.Time) managePage {
	words, term := text.Billing, s.NextTerm(now)
	page := managePage{
		Path: managePath(s), Version: s.Version, Plan: s.Current.Plan, Status: s.Status(), Standing: words.Statuses[s.Status()],
		Wallet: text.Channels[s.Renewal.Channel()].Name, ReturnURL: s.ReturnURL, Awaiting: s.NextChargeStep(now).Due(now),
	}
	covered, through := s.CoveredThrough.After(now), words.Moment(s.CoveredThrough)
	switch {
	case s.Ended():
		page.Keeps = fmt.Sprintf(words.Ended[s.EndReason], words.Moment(s.EndedAt))
	case s.EndReason != "":
		page.Status, page.Standing, page.Keeps = billing.Canceled, words.Canceled, fmt.Sprintf(words.CanceledKeeps, through)
	case covered:
		page.Keeps, page.IfCanceled = fmt.Sprintf(words.Keeps, through), fmt.Sprintf(words.WouldKeep, through)
	default:
		page.IfCanceled = words.WouldEnd
	}
	if s.Renews() && page.Status != billing.Incomplete {
		page.Next = &nextCharge{term.Plan, term.Start, words.ByLink}
		if day, charged := chargeDay(s, term, now); charged {
			page.Next.On, page.Next.How = day.Start(), fmt.Sprintf(words.ByMandate, page.Wallet)
		}
	}
	if s.MaySign() && s.NoMandate == "" {
		page.Awaiting, page.ToSign = true, &nextCharge{Plan: term.Plan, How: words.FirstAtOnce}
		if term.Start.After(now) && page.Status != billing.Incomplete {
			page.ToSign.How = fmt.Sprintf(words.FirstOn, words.Date(term.Start))
		}
	}
	for i := range s.Open {
		page.Open, page.Awaiting = append(page.Open, wire.InvoiceOf(&s.Open[i])), page.Awaiting || len(s.Open[i].Orders) > 0
	}
	return page
}

// chargeDay is the first day on which the mandate may be charged for term, unless the buyer has to pay it by its link.
func chargeDay(s *billing.Subscription, term billing.Term, now time.Time) (_ payment.Date, charged bool) {
	m := &s.Mandate
	if step := s.NextChargeStep(now); step.Announce {
		return step.FirstTry, true
	} else if step.Invoice != nil {
		return max(payment.DateOf(step.At), payment.DateOf(now)), true
	}
	for _, invoice := range s.Open {
		if invoice.Kind == billing.PlanInvoice {
			// A link that was opened only puts a charge off, so the buyer must still expect one.
			return payment.DateOf(now), invoice.Charging() || m.Chargeable() && len(invoice.Orders) > 0 && invoice.Charges.Tries < m.Rules.Tries
		}
	}
	return payment.DateOf(term.Start).Plus(-m.Rules.LeadDays), m.Chargeable() && m.Terms.Cover(term.Plan)
}
