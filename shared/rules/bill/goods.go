package bill

import (
	"daozhang/shared/rules/billing"
	"daozhang/shared/rules/payment"
)

// goodsBatch bounds the memory of the entries that await a look-up, and of the records read for them.
const goodsBatch = 2000

// GrantKey names the grant of a top-up.
type GrantKey struct{ Account, OrderNo string }

// Records are what payments bought. Each method reads one batch, and leaves out what does not exist.
type Records interface {
	// Grants returns how many credits each grant is of.
	Grants(keys []GrantKey) (map[GrantKey]int64, error)
	// Invoices returns invoices by id.
	Invoices(ids []string) (map[string]billing.Invoice, error)
	// Orders returns orders by number.
	Orders(orderNos []string) (map[string]*payment.Order, error)
}

// GoodsCheck compares one channel's payments with the grants and invoices that they bought, and its grants with their orders.
// It reads nothing for any other entry.
type GoodsCheck struct {
	Channel payment.Channel
	Records Records

	topUps, invoiced, grants []payment.Entry
	differences              []Difference
	err                      error
}

// Take is given the day's entries, a page at a time.
func (c *GoodsCheck) Take(entries []payment.Entry) {
	for i := range entries {
		switch entry := &entries[i]; {
		case entry.Channel != c.Channel:
		case entry.Kind == payment.EntryGrant:
			c.queue(&c.grants, entry, c.checkGrants)
		case entry.Buys.Credits.Amount != 0:
			c.queue(&c.topUps, entry, c.checkTopUps)
		case entry.Buys.Invoice != "":
			c.queue(&c.invoiced, entry, c.checkInvoices)
		}
	}
}

// AddTo checks the last entries, and adds all that was found to a match's differences.
func (c *GoodsCheck) AddTo(result *Result) error {
	c.flush(&c.grants, c.checkGrants)
	c.flush(&c.topUps, c.checkTopUps)
	c.flush(&c.invoiced, c.checkInvoices)
	if c.err == nil && c.differences != nil {
		result.Differences = append(result.Differences, c.differences...)
		sortDifferences(result.Differences)
	}
	return c.err
}

func (c *GoodsCheck) queue(batch *[]payment.Entry, entry *payment.Entry, check func() error) {
	if *batch = append(*batch, *entry); len(*batch) == goodsBatch {
		c.flush(batch, check)
	}
}

func (c *GoodsCheck) flush(batch *[]payment.Entry, check func() error) {
	if c.err == nil && len(*batch) > 0 {
		c.err = check()
	}
	*batch = (*batch)[:0]
}

func (c *GoodsCheck) differ(kind DifferenceKind, entry *payment.Entry) *Difference {
	c.differences = append(c.differences, differenceOf(kind, nil, entry))
	return &c.differences[len(c.differences)-1]
}

func keysOf[Key any](entries []payment.Entry, key func(*payment.Entry) Key) []Key {
	keys := make([]Key, len(entries))
	for i := range entries {
		keys[i] = key(&entries[i])
	}
	return keys
}

func (c *GoodsCheck) checkTopUps() error {
	keys := keysOf(c.topUps, func(e *payment.Entry) GrantKey { return GrantKey{e.Buys.Credits.Account, e.OrderNo} })
	grants, err := c.Records.Grants(keys)
	if err != nil {
		return err
	}
	for i := range c.topUps {
		entry := &c.topUps[i]
		switch granted, found := grants[keys[i]]; {
		case !found:
			c.differ(GrantMissing, entry).CreditsBought = entry.Buys.Credits.Amount
		case granted != entry.Buys.Credits.Amount:
			d := c.differ(GrantDiffers, entry)
			d.CreditsBought, d.CreditsGranted = entry.Buys.Credits.Amount, granted
		}
	}
	return nil
}

// checkGrants leaves a grant's size to checkTopUps. An order has one key for its grant, so one under any other is too many.
func (c *GoodsCheck) checkGrants() error {
	orders, err := c.Records.Orders(keysOf(c.grants, func(e *payment.Entry) string { return e.OrderNo }))
	if err != nil {
		return err
	}
	for i := range c.grants {
		grant := &c.grants[i]
		switch order := orders[grant.OrderNo]; {
		case order == nil || order.Credited() == nil || order.Credits.Amount == 0:
			c.differ(GrantUnpaid, grant)
		case grant.Account != order.Credits.Account || grant.Cause != order.No:
			c.differ(GrantDuplicate, grant).CreditsBought = order.Credits.Amount
		}
	}
	return nil
}

func (c *GoodsCheck) checkInvoices() error {
	invoices, err := c.Records.Invoices(keysOf(c.invoiced, func(e *payment.Entry) string { return e.Buys.Invoice }))
	if err != nil {
		return err
	}
	for i := range c.invoiced {
		entry := &c.invoiced[i]
		switch invoice := invoices[entry.Buys.Invoice]; {
		case invoice.Status != billing.InvoicePaid:
			c.differ(InvoiceUnpaid, entry)
		case invoice.OrderNo != entry.OrderNo:
			c.differ(InvoiceDuplicate, entry)
		case invoice.Amount != entry.Buys.Settles:
			c.differ(InvoiceDiffers, entry).InvoiceAmount = invoice.Amount
		}
	}
	return nil
}
