// Package access says who may do what, and keeps the record of what people did.
package access

import (
	"fmt"
	"slices"

	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// Role is what a key may do.
type Role string

// A merchant's backend takes payments. An operator also resolves cases and dead letters. Support moves no money,
// unless its key has a limit on refunds.
const (
	Merchant Role = "merchant"
	Operator Role = "operator"
	Support  Role = "support"
)

// Who may use a use case. One that checks none of these is open to every key.
var (
	Sellers   = []Role{Merchant, Operator}
	Staff     = []Role{Operator, Support}
	Operators = []Role{Operator}
)

// Caller is who asks for a use case, and in which merchant's books.
type Caller struct {
	Merchant payment.Merchant
	Actor    payment.Actor
	Role     Role
	// RefundLimit is the most that the caller may refund in a day. Without one, the role decides.
	RefundLimit *payment.Fen
}

// Require refuses a caller who has none of roles.
func (c Caller) Require(roles []Role) error {
	if slices.Contains(roles, c.Role) {
		return nil
	}
	return &payment.Error{Kind: payment.Forbidden, Code: "forbidden", Message: fmt.Sprintf("this needs a key with the role %s, and yours has %s", roles[0], c.Role)}
}

// Readable is a JSON answer as the caller may see it. Whoever has a buyer's page can cancel there, which support may not do.
func (c Caller) Readable(answer []byte) []byte {
	if slices.Contains(Sellers, c.Role) {
		return answer
	}
	return billing.HideManageTokens(answer)
}
