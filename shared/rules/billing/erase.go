package billing

// Erase ends a subscription, since nobody is left to remind of a charge, and removes what it says of its buyer.
type Erase struct {
	// Copies means that its events have been erased too. Until then the user id stays, hidden, to find it by.
	Copies bool
}

// Action implements Command.
func (Erase) Action() string { return "subscription.erased" }

func (c Erase) apply(d *draft) error {
	if !d.Ended() {
		d.end(EndedByMerchant, d.now)
	}
	if d.Erased, d.Metadata, d.ReturnURL = true, nil, ""; c.Copies {
		d.UserID = ""
	}
	return nil
}

// User is empty once the buyer has been erased.
func (s *Subscription) User() string {
	if s.Erased {
		return ""
	}
	return s.UserID
}

// RepeatedBy returns nil if terms ask for this same subscription. What has been erased cannot be compared.
func (s *Subscription) RepeatedBy(terms Terms) error {
	if s.Erased {
		terms.UserID, terms.Metadata, terms.ReturnURL = s.UserID, nil, ""
	}
	return terms.repeats(s.Terms)
}
