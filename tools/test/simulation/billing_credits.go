package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"daozhang/shared/app/credits"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

const (
	checkBalance = "a balance equals its entries, and is never negative"
	checkMoved   = "a move of credits is made once, and its answer says so"
	checkTopUps  = "a top-up grants once, and its refunds take back their share"
)

var (
	spendRefused  = ofBilling(path("spend refused for want of credits"))
	settledLower  = ofBilling(path("spend settled for less"))
	refundStopped = ofBilling(path("refund refused because its credits are spent"))
	takenBack     = ofBilling(path("refund takes credits back"))
	givenBack     = ofBilling(path("failed refund returns its credits"))
	fellShort     = ofBilling(path("refund in the console finds its credits spent"))
)

// wallet is one user's credits, as the entries that were written add up.
type wallet struct {
	*merchant
	user, account string
	balance       int64
	moved         map[string]int64
	// granted and taken are by the number of the top-up.
	granted, taken map[string]int64
	topUps         []payment.Terms
}

func (b *business) castWallets(owner *merchant) {
	for _, user := range []string{"u1", "u2"} {
		u := &wallet{merchant: owner, user: user, account: billing.AccountID(owner.name, user), moved: map[string]int64{}, granted: map[string]int64{}, taken: map[string]int64{}}
		b.wallets[u.account] = u
		for range 5 {
			b.after(b.between(0, twoYears-day), u.spree)
		}
	}
}

// spree is a top-up, with spends that race each other and its refunds.
func (u *wallet) spree() {
	w, c := u.world, pick(u.world, u.channels...)
	terms := payment.Terms{
		No: fmt.Sprint(u.user, "-", len(u.topUps)), Amount: payment.Fen(100 + w.random.IntN(900)), Description: u.goods(), UserID: u.user, ExpiresIn: 300,
		Credits: payment.Credits{Amount: 1 + w.random.Int64N(1000), Account: u.account}, Payment: payment.Request{Method: c.code},
	}
	u.topUps = append(u.topUps, terms)
	w.request(0, "top up", terms.No, func(ctx context.Context) error {
		return errorOf(w.stack.Payments.CreateOrder(ctx, u.seller(), terms, checkoutBase))
	})
	w.after(30*time.Second, func() {
		if s := u.storyOf[terms.No]; s != nil && len(s.trades) > 0 && c.pay(s.trades[0]) && c.hints && w.chance(0.4) {
			w.after(w.between(30*time.Second, 2*time.Minute), func() { c.refundInConsole(s.trades[0], terms.Amount/3) })
		}
	})
	rush := func() time.Duration {
		return time.Minute + w.between(0, pick(w, 30*time.Millisecond, 300*time.Millisecond))
	}
	for i := range 2 + w.random.IntN(6) {
		spend := credits.Move{Kind: billing.Spend, UserID: u.user, ID: fmt.Sprint(terms.No, "-", i), Amount: 1 + w.random.Int64N(400)}
		u.move(rush(), spend)
		u.move(rush(), spend)
		if w.chance(0.3) {
			spend.Kind, spend.Amount = billing.Settle, spend.Amount/2
			u.move(rush()+pick(w, 0, time.Minute), spend)
		}
	}
	for i := range w.random.IntN(3) {
		refund := payment.RequestRefund{No: fmt.Sprint("R", i), Amount: terms.Amount / pick[payment.Fen](w, 3, 4, 7)}
		w.request(rush()-pick(w, 0, 10*time.Second), "refund", terms.No, func(ctx context.Context) error {
			_, err := w.stack.Refunds.Request(ctx, u.seller(), terms.No, refund)
			w.countIf(codeOf(err) == "credits_spent", refundStopped)
			return err
		})
	}
}

func codeOf(err error) string {
	if refusal, refused := errors.AsType[*payment.Error](err); refused {
		return refusal.Code
	}
	return ""
}

func (u *wallet) move(wait time.Duration, move credits.Move) {
	u.request(wait, string(move.Kind), move.ID, func(ctx context.Context) error {
		shown, err := u.stack.Credits.Move(ctx, u.seller(), move)
		amount, made := u.moved[string(move.Kind)+" "+move.ID]
		want, refused := -move.Amount, codeOf(err) == "insufficient_credits"
		if move.Kind == billing.Settle {
			want = -u.moved["spend "+move.ID] - move.Amount
		}
		if u.countIf(refused, spendRefused); refused && made || err == nil && (!made || amount != want || shown.Entry.Amount != want) {
			u.violate(checkMoved, "%s %s of %d is answered with %v, and has moved %d", move.Kind, move.ID, move.Amount, err, amount)
		}
		return err
	})
}

func (u *wallet) watchMoves(account *billing.Account, entries []billing.Entry) {
	for _, e := range entries {
		key := string(e.Kind) + " " + e.Cause
		if _, again := u.moved[key]; again {
			u.violate(checkMoved, "%s is written again", key)
		}
		u.moved[key], u.balance = e.Amount, u.balance+e.Amount
		if e.Kind == billing.TopUp {
			u.granted[e.OrderNo] += e.Amount
		} else if e.OrderNo != "" {
			u.taken[e.OrderNo] -= e.Amount
		}
		u.countIf(e.Kind == billing.Settle, settledLower)
		u.countIf(e.Kind == billing.TakeBack, takenBack)
		u.countIf(e.Kind == billing.GiveBack, givenBack)
	}
	if account.Balance != u.balance || u.balance < 0 {
		u.violate(checkBalance, "%s has a balance of %d, and entries that add up to %d", u.user, account.Balance, u.balance)
	}
}

func (u *wallet) audit() {
	for _, terms := range u.topUps {
		s := u.storyOf[terms.No]
		if s == nil || s.order.Credited() == nil {
			if u.granted[terms.No] != 0 {
				u.violate(checkTopUps, "%s is not paid, and has granted %d", terms.No, u.granted[terms.No])
			}
			continue
		}
		var refunded int64
		for _, r := range s.order.Refunds {
			if r.Status != payment.RefundClosed {
				refunded += int64(r.Amount)
			}
		}
		paid := s.order.Credited().Trade
		share := min((terms.Credits.Amount*refunded+int64(terms.Amount)-1)/int64(terms.Amount), terms.Credits.Amount)
		short := u.ledger.told[news{payment.EventCaseOpened, string(payment.CaseCreditsSpent) + " " + paid.No}] > 0
		u.countIf(short, fellShort)
		if taken := u.taken[terms.No]; !u.trade(paid).paid() || u.granted[terms.No] != terms.Credits.Amount || taken > share || taken < share && !short {
			u.violate(checkTopUps, "%s is for %d credits and has granted %d; refunds of %d of its %d fen have taken %d", terms.No, terms.Credits.Amount, u.granted[terms.No], refunded, terms.Amount, taken)
		}
	}
}
