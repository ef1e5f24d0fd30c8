package billing

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"daozhang/shared/rules/payment"
)

// Limits on a plan's meters.
const (
	MaxMeters = 20
	maxTiers  = 10
	// ceiling is where a quantity or an amount stops growing. It is far above what an order can take, so an invoice that reaches it
	// is never paid, and it leaves room to add up an invoice's lines.
	ceiling = math.MaxInt64 / 128
)

// Meter prices one kind of usage.
type Meter struct {
	Name  string `json:"meter"`
	Tiers []Tier `json:"tiers"`
}

// Tier prices the units above the tier before it at Amount for each Per of them. The last has no UpTo.
type Tier struct {
	UpTo   *int64      `json:"up_to"`
	Amount payment.Fen `json:"amount"`
	Per    int64       `json:"per"`
}

func validateMeters(meters []Meter) error {
	if len(meters) > MaxMeters {
		return payment.InvalidField("meters", "must be at most %d", MaxMeters)
	}
	for i, meter := range meters {
		if meterNamed(meters[:i], meter.Name) != nil {
			return payment.InvalidField("meter", "%s is listed twice", meter.Name)
		}
		if err := cmp.Or(payment.ValidateNumber("meter", meter.Name), meter.validateTiers()); err != nil {
			return err
		}
	}
	return nil
}

func (m Meter) validateTiers() error {
	if len(m.Tiers) < 1 || len(m.Tiers) > maxTiers {
		return payment.InvalidField("tiers", "of meter %s must be from 1 to %d", m.Name, maxTiers)
	}
	var below int64
	for i, tier := range m.Tiers {
		switch last := i == len(m.Tiers)-1; {
		case last != (tier.UpTo == nil):
			return payment.InvalidField("up_to", "must be null in the last tier of meter %s, and in no other", m.Name)
		case !last && (*tier.UpTo <= below || *tier.UpTo >= ceiling):
			return payment.InvalidField("up_to", "must grow from each tier of meter %s to the next, from 1 to below %d", m.Name, ceiling)
		case tier.Amount < 0 || tier.Amount > payment.MaxAmount:
			return payment.InvalidField("amount", "of a tier of meter %s must be a whole number of fen from 0 to %d", m.Name, payment.MaxAmount)
		case tier.Per < 1:
			return payment.InvalidField("per", "must be at least 1 in each tier of meter %s", m.Name)
		case !last:
			below = *tier.UpTo
		}
	}
	return nil
}

func meterNamed(meters []Meter, name string) *Meter {
	if i := slices.IndexFunc(meters, func(m Meter) bool { return m.Name == name }); i >= 0 {
		return &meters[i]
	}
	return nil
}

// Price adds up the tiers exactly, and rounds once, down.
func (m Meter) Price(quantity int64) payment.Fen {
	var exact big.Rat
	var below int64
	for _, tier := range m.Tiers {
		top := min(quantity, *cmp.Or(tier.UpTo, &quantity))
		exact.Add(&exact, new(big.Rat).Mul(big.NewRat(top-below, tier.Per), big.NewRat(int64(tier.Amount), 1)))
		below = top
	}
	fen := new(big.Int).Quo(exact.Num(), exact.Denom())
	if fen.Cmp(big.NewInt(ceiling)) > 0 {
		return ceiling
	}
	return payment.Fen(fen.Int64())
}

// Quantities is usage by meter.
type Quantities map[string]int64

// Add counts more of a meter.
func (q Quantities) Add(meter string, quantity int64) {
	if quantity > 0 {
		q[meter] = min(q[meter]+quantity, ceiling)
	}
}

// Plus leaves q as it is, and is nil if there is nothing.
func (q Quantities) Plus(more Quantities) Quantities {
	sum := Quantities{}
	for _, part := range []Quantities{q, more} {
		for meter, quantity := range part {
			sum.Add(meter, quantity)
		}
	}
	if len(sum) == 0 {
		return nil
	}
	return sum
}
