// Package app joins the use cases, each of which is in a folder below, to one engine.
package app

import (
	"daozhang/shared/app/cases"
	"daozhang/shared/app/credits"
	"daozhang/shared/app/delivery"
	"daozhang/shared/app/erasure"
	"daozhang/shared/app/exports"
	"daozhang/shared/app/intake"
	"daozhang/shared/app/orders"
	"daozhang/shared/app/payments"
	"daozhang/shared/app/reconcile"
	"daozhang/shared/app/refunds"
	"daozhang/shared/app/subscriptions"
	"daozhang/shared/app/usage"
	"daozhang/shared/channel"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
)

// App is every use case. A function gives it only the adapters that its own work needs.
type App struct {
	Engine        *engine.Engine
	Inbox         *intake.Inbox
	Orders        *orders.Orders
	Payments      *payments.Payments
	Refunds       *refunds.Refunds
	Cases         *cases.Cases
	Erasures      *erasure.Erasures
	Subscriptions *subscriptions.Subscriptions
	Usage         *usage.Usage
	Credits       *credits.Credits
	Dispatcher    *delivery.Dispatcher
	Days          *reconcile.Days
	Exports       *exports.Exports
	Reconciler    *reconcile.Reconciler
}

// New registers every kind of task and fact. first is the channel that a stack begins with.
func New(e *engine.Engine, policy payment.Policy, channels channel.Providers, first payment.Channel) *App {
	a := &App{Engine: e, Cases: cases.New(e, policy.Mark), Dispatcher: &delivery.Dispatcher{Engine: e}}
	a.Inbox = intake.NewInbox(e, a.Cases)
	a.Orders = orders.New(e, policy, channels.Names(), a.Inbox)
	a.Refunds = &refunds.Refunds{Engine: e, Orders: a.Orders, Inbox: a.Inbox, Cases: a.Cases, Channels: channels}
	a.Payments = &payments.Payments{Engine: e, Orders: a.Orders, Refunds: a.Refunds, Inbox: a.Inbox, Cases: a.Cases, Channels: channels}
	a.Subscriptions = &subscriptions.Subscriptions{Engine: e, Orders: a.Orders, Payments: a.Payments, Cases: a.Cases, Channels: channels}
	a.Usage = &usage.Usage{Engine: e, Subscriptions: a.Subscriptions}
	a.Credits = &credits.Credits{Engine: e, Cases: a.Cases}
	a.Erasures = erasure.New(e, a.Orders, a.Cases)
	a.Days = &reconcile.Days{Engine: e, Mark: policy.Mark, Channels: channels, FirstChannel: first}
	a.Exports = &exports.Exports{Engine: e, Orders: a.Orders, Subscriptions: a.Subscriptions, Cases: a.Cases, Days: a.Days}
	a.Reconciler = &reconcile.Reconciler{Engine: e, Days: a.Days, Orders: a.Orders, Cases: a.Cases, Inbox: a.Inbox}
	a.Cases.GetOrder, a.Cases.GetOrders, a.Cases.ResolveOfOrder = a.Orders.Get, a.Orders.GetAll, a.Payments.ResolveCase
	a.Refunds.Register()
	a.Payments.Register()
	a.Subscriptions.Register()
	a.Usage.Register()
	a.Orders.Followers = append(a.Orders.Followers, a.Credits.FollowOrder)
	a.Erasures.Add(a.Subscriptions.Erase)
	a.Dispatcher.Register()
	a.Exports.Register()
	a.Reconciler.Register()
	return a
}
