package bill

import (
	"hash/maphash"

	"daozhang/shared/rules/payment"
)

// chain follows a balance through rows that may come in any order, and many to a second. Each row leads from one balance
// to the next, so in a whole bill every balance but the first and the last is both reached and left.
type chain struct {
	rows             int
	earliest, latest second
	// firstAt and lastAt are the times of the file's first and last rows.
	firstAt, lastAt int64
	// unmatched is the hashes of the balances reached, less those of the balances left.
	unmatched uint64
}

type step struct{ before, after payment.Fen }

// second is the rows of one second.
type second struct {
	at          int64
	first, last step
	// loose counts how much more often a balance was reached than left. Rows that come in order keep it at two.
	loose map[payment.Fen]int
}

const maxLooseBalances = 100_000

var balanceSeed = maphash.MakeSeed()

func (s step) hash() uint64 {
	return maphash.Comparable(balanceSeed, s.after) - maphash.Comparable(balanceSeed, s.before)
}

func (c *chain) add(at int64, before, after payment.Fen) {
	row := step{before, after}
	if c.rows == 0 {
		c.firstAt = at
	}
	if c.rows == 0 || at < c.earliest.at {
		c.earliest.begin(at, row)
	}
	if c.rows == 0 || at > c.latest.at {
		c.latest.begin(at, row)
	}
	c.earliest.add(at, row)
	c.latest.add(at, row)
	c.rows, c.lastAt, c.unmatched = c.rows+1, at, c.unmatched+row.hash()
}

// ends gives the first balance and the last, and reports whether the rows lead from the one to the other.
func (c *chain) ends() (opening, closing payment.Fen, whole bool) {
	first, last := c.earliest.first, c.latest.last
	if c.firstAt > c.lastAt {
		first, last = c.earliest.last, c.latest.first
	}
	all := step{c.earliest.end(-1, first.before), c.latest.end(1, last.after)}
	return all.before, all.after, c.unmatched == all.hash()
}

func (s *second) begin(at int64, row step) {
	if s.loose == nil {
		s.loose = map[payment.Fen]int{}
	}
	clear(s.loose)
	s.at, s.first = at, row
}

func (s *second) add(at int64, row step) {
	if at != s.at {
		return
	}
	if s.last = row; len(s.loose) < maxLooseBalances {
		s.count(row.before, -1)
		s.count(row.after, 1)
	}
}

func (s *second) count(balance payment.Fen, times int) {
	if s.loose[balance] += times; s.loose[balance] == 0 {
		delete(s.loose, balance)
	}
}

// end is the balance that the second's rows start from (-1) or lead to (1). If they do not say, the file's order does.
func (s *second) end(side int, byOrder payment.Fen) payment.Fen {
	for balance, times := range s.loose {
		if len(s.loose) == 2 && times == side {
			return balance
		}
	}
	return byOrder
}
