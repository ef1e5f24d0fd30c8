package simulation

import (
	"context"
	"io"
	"strconv"
	"time"

	"daozhang/shared/app/intake"
	"daozhang/shared/channel"
	"daozhang/shared/rules/bill"
	"daozhang/shared/rules/payment"
)

var (
	lostNotification     = fault("notification lost", 0.15)
	repeatedNotification = fault("notification repeated", 0.15)
	lateNotification     = fault("notification late and out of order", 0.1)
	strangeNotification  = fault("notification of a type that we do not handle", 0.01)
	silentTrade          = fault("every notification of a trade lost", 0.06)
	onlyHinted           = fault("notification is only a hint of a payment", 0.1)
	forgedHint           = fault("hint of a payment forged", 0.03)
	unknownKey           = fault("notification signed with an unknown key", 0.01)

	notificationRetried = path("notification not acknowledged, and sent again")
)

func (c *channelModel) notify(fact payment.Fact) {
	w := c.w
	fact.Merchant, fact.Source, c.sent = c.owner.name, payment.FromNotification, append(c.sent, fact)
	number, wait := len(c.sent)-1, w.between(0, pick(w, 50*time.Millisecond, 2*time.Second))
	switch t := c.trades[fact.Trade.No]; {
	case t != nil && t.silent, w.strikes(lostNotification):
		return
	case w.strikes(lateNotification):
		wait = w.between(5*time.Second, pick(w, time.Minute, 2*time.Hour))
	case w.strikes(repeatedNotification):
		c.post(number, fact, wait, 0)
		c.post(number, fact, wait+w.between(0, time.Hour), 0)
	case w.strikes(strangeNotification):
		c.notify(payment.Fact{Trade: payment.TradeRef{Channel: c.name}, News: &payment.Unhandled{EventType: "COUPON.USE", Digest: w.text()}})
	case c.rotatesKeys && w.strikes(unknownKey):
		w.invoke(&notifyFunction, func(ctx context.Context) error { return c.intake.ReportUnknownKey(ctx, c.name) }, nil)
		wait += c.notifyGaps[0]
	}
	c.post(number, fact, wait, 0)
}

func (c *channelModel) post(number int, fact payment.Fact, wait time.Duration, try int) {
	w := c.w
	receive := func(ctx context.Context) error {
		if w.suffers(notifyOutage) {
			return errUnavailable
		}
		if refusal := c.intake.Receive(ctx, intake.Notification{Body: strconv.Itoa(number)}); refusal != nil {
			return refusal.Detail
		}
		return nil
	}
	if w.stormy() {
		w.busyFor(wait)
	}
	w.after(wait, func() {
		w.invoke(&notifyFunction, receive, func(err error) {
			if err == nil {
				w.watchAcknowledged(fact)
			} else if try < len(c.notifyGaps) {
				w.count(notificationRetried)
				c.post(number, fact, c.notifyGaps[try], try+1)
			}
		})
	})
}

// Verify reads a body that is the notification's place in the list of those sent.
func (c *channelModel) Verify(_ context.Context, n intake.Notification, _ time.Time) (intake.Verified, error) {
	number, err := strconv.Atoi(n.Body)
	fact := c.sent[number]
	if fact.Paid() != nil {
		c.trades[fact.Trade.No].saidWhole = true
	}
	return intake.Verified{Fact: fact}, err
}

func (c *channelModel) BillAccount(context.Context) (string, []string, error) {
	if !c.namesApp {
		return c.account, nil, nil
	}
	return c.account, []string{c.appID, otherAppID}, nil
}

// DownloadBill writes a file that holds only its date, by which ReadBill finds the rows.
func (c *channelModel) DownloadBill(ctx context.Context, date payment.Date, to io.Writer) error {
	rows, err := call(ctx, c, "download bill", string(date), func() ([]bill.Row, error) { return c.billOf(date), nil })
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return channel.ErrNoBill
	}
	_, err = io.WriteString(to, string(date))
	return err
}

// billOf makes a day's bill once, so a refund's status in it is frozen.
func (c *channelModel) billOf(date payment.Date) []bill.Row {
	if rows, made := c.bills[date]; made {
		return rows
	}
	var rows []bill.Row
	start, end := date.Start().Unix(), date.End().Unix()
	add := func(row bill.Row) {
		if row.Line = len(rows) + 2; start <= row.At && row.At < end {
			rows = append(rows, row)
		}
	}
	for _, t := range c.paid {
		row := bill.Row{Kind: bill.Payment, At: t.paidAt.Unix(), Account: c.account, TradeNo: t.no, TransactionID: t.transactionID, Amount: t.amount}
		if c.namesApp {
			row.AppID = t.appID
		}
		add(row)
		for _, r := range t.refunds {
			row.Kind, row.At, row.Amount, row.RefundID, row.OutRefundNo, row.RefundStatus = bill.Refund, r.acceptedAt.Unix(), r.amount, r.id, r.outNo, r.status
			add(row)
		}
	}
	c.bills[date] = rows
	return rows
}

func (c *channelModel) ReadBill(_ context.Context, from io.Reader, _ string, each func(*bill.Row) error) (bill.Summary, error) {
	summary := bill.Summary{Coverage: bill.Everything}
	date, err := io.ReadAll(from)
	for _, row := range c.bills[payment.Date(date)] {
		if summary.Totals.Add(&row); err == nil {
			err = each(&row)
		}
	}
	return summary, err
}

// DownloadFundBill has none to give, since a fund-flow bill changes no record that the checks look at.
func (c *channelModel) DownloadFundBill(context.Context, payment.Date, io.Writer) error {
	return channel.ErrNoFundBills
}

func (c *channelModel) ReadFundBill(context.Context, io.Reader) (bill.Funds, error) {
	return bill.Funds{}, channel.ErrNoFundBills
}
