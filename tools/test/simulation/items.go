package simulation

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"daozhang/shared/app/cases"
	"daozhang/shared/app/credits"
	"daozhang/shared/app/history"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/journal"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/engine"
	"daozhang/shared/engine/table"
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

// This file alone knows how records are laid out in items.

func kindOf(key table.Key) string {
	kind, _, _ := strings.Cut(key.Partition, "#")
	return kind
}

func isBreaker(key table.Key) bool { return kindOf(key) == "breaker" }

// isWorkedOn is true of what a worker reads once it has its task, which is where a bad item or a bad release stops it.
func isWorkedOn(key table.Key) bool {
	kind := kindOf(key)
	return kind == "order" || kind == "trade" || kind == "history" || kind == "subscription"
}

// commit is what one write to the store holds.
type commit struct {
	// fact is one that is being stored, applied is one that takes effect, and marked is one whose task ends.
	fact            *payment.Fact
	applied, marked engine.TaskID
	// order is the last of orders. Only an invoice's commit has several.
	order  *payment.Order
	orders []*payment.Order
	// kept are all of the changes inside the order, and changes are those with an item of their own.
	kept, changes []history.Change
	// putOff means that the order has tasks which are not stored yet.
	putOff bool
	// watchedUntil is set by the extension of a buyer's watch.
	watchedUntil time.Time
	trade        *payment.Trade
	cases        []payment.Case
	entries      []payment.Entry
	// action is the command behind the write.
	action string
	events []event
	tasks  []engine.AnyTask
	ended  []engine.TaskID
	// streams are the histories that it adds to, and owners the merchants that its other parts name.
	streams []string
	owners  []payment.Merchant
	// due is the earliest time for which it leaves work to the sweep.
	due     time.Time
	account *billing.Account
	moves   []billing.Entry
}

func decode(writes []table.Write) (c commit) {
	for _, write := range writes {
		// A plain claim holds nothing that is checked.
		if write.Task != "" && write.Op != table.ClaimTask {
			c.tasks = append(c.tasks, must(engine.DecodeTask(write.Item)))
		}
		if slices.Contains(engine.AllQueues, engine.Queue(write.Due.Partition)) {
			if due := must(time.Parse(table.SortableTime, write.Due.Sort[:len(table.SortableTime)])); c.due.IsZero() || due.Before(c.due) {
				c.due = due
			}
		}
		switch kind := kindOf(write.Key); {
		case kind == "task" && write.Op == table.Delete:
			c.ended = append(c.ended, engine.TaskID(write.Sort))
		case kind == "entry" && write.Op == table.Delete:
			c.owners = append(c.owners, payment.Merchant(strings.Split(write.Partition, "#")[1]))
		case kind == "fact" && write.If == table.HasTask:
			c.marked = engine.TaskID(write.Sort)
		case write.Doc != "":
			c.add(kind, write.Item)
		}
	}
	return c
}

func (c *commit) add(kind string, it table.Item) {
	switch kind {
	case "fact":
		c.fact = new(must(intake.Decode(it)).Fact)
	case "order":
		record := must(orders.Stored.Decode(it))
		c.order, c.kept, c.putOff, c.streams = &record.Order, record.Changes, !record.TasksAt.IsZero(), append(c.streams, record.ID)
		c.orders = append(c.orders, c.order)
		if last := len(c.kept) - 1; last >= 0 && c.kept[last].Version == record.Version {
			c.action, c.applied = c.kept[last].Action, c.kept[last].Fact
		}
	case "watch":
		must(0, json.Unmarshal([]byte(it.Doc), &c.watchedUntil))
	case "trade":
		c.trade = new(must(orders.Trades.Decode(it)))
	case "case":
		c.cases = append(c.cases, must(cases.Stored.Decode(it)))
	case "entry":
		c.entries = append(c.entries, must(journal.Entries.Decode(it)))
	case "credits":
		c.account = new(must(credits.Accounts.Decode(it)))
	case "credit":
		c.moves = append(c.moves, must(credits.Entries.Decode(it)))
	case "days":
		c.owners = append(c.owners, must(reconcile.Stored.Decode(it)).Merchant)
	case "history":
		change := must(history.Changes.Decode(it))
		c.action, c.applied, c.changes = change.Action, change.Fact, append(c.changes, change)
		c.streams, c.owners = append(c.streams, change.Stream), append(c.owners, change.Merchant)
		for i := range change.Events {
			e := event{RawEvent: change.Event(i)}
			must(0, json.Unmarshal(e.Data, &e.data))
			c.events = append(c.events, e)
		}
	}
}

// event is one as it was stored, with its data decoded.
type event struct {
	wire.RawEvent
	data wire.EventData
}

// The kinds of task that live in their wake-ups, and that no package exports.
const (
	earlyCheckKind   = "early-check"
	watchedCheckKind = "watched-check"
)

// inFormatOne makes a new order one of format 1, which has no locator and a token with an item of its own.
func inFormatOne(tx *engine.Tx, order payment.Order) orders.Record {
	order.Locator = ""
	pointer := engine.Encode(map[string]string{"merchant": string(order.Merchant), "order_no": order.No})
	tx.Write(table.Write{Item: table.Item{Key: table.Single("token", order.Token), Doc: pointer}})
	return orders.Record{Order: order}
}

// The reads below go behind the faults' back.

var everything = engine.PageRequest{Limit: math.MaxInt - 1}

func (m *merchant) orders() (stored []payment.Order) {
	for _, s := range m.stories {
		if s.order != nil {
			stored = append(stored, m.record(s).Order)
		}
	}
	return stored
}

func (m *merchant) record(s *story) *orders.Record {
	return new(must(orders.Get(context.Background(), m.store, m.name, s.terms.No)))
}

func (m *member) stored() billing.Subscription {
	return must(subscriptions.Stored.Get(context.Background(), m.store, subscriptions.Key(billing.Locator(m.name, m.terms.No))))
}

func (m *merchant) storedTrades(t *trade) []payment.Trade {
	return must(orders.FindTrades(context.Background(), m.store, m.name, []payment.TradeRef{t.ref()}))
}

func (m *merchant) openCases() []payment.Case {
	return must(engine.List(context.Background(), m.store, cases.WithStatus(m.name, payment.CaseOpen), everything, cases.Stored.Decode)).Items
}

func (m *merchant) deadLetters() []engine.AnyTask {
	return must(engine.List(context.Background(), m.store, engine.DeadTasks(m.name), everything, engine.DecodeTask)).Items
}

func (c *channelModel) days() []reconcile.Day {
	key := reconcile.DayKey{Account: reconcile.Account{Merchant: c.owner.name, Channel: c.name}}.Key()
	return must(engine.List(context.Background(), c.w.store, table.Query{Partitions: []string{key.Partition}}, everything, reconcile.Stored.Decode)).Items
}
