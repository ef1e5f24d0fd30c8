package httpapi

import (
	"net/url"

	"daozhang/shared/app/access"
	"daozhang/shared/rules/payment"
	"daozhang/shared/wire"
)

func (s *Server) eraseUser(c call, _ none) (wire.Erasure, error) {
	if err := s.refuseAmbiguousUser(c); err != nil {
		return wire.Erasure{}, err
	}
	return s.App.Erasures.Start(c.Context(), c.Caller, c.PathValue("user_id"))
}

// refuseAmbiguousUser keeps an erasure, which cannot be undone, from falling on another person.
// API Gateway decodes a path twice, so the user a%40b arrives as a@b.
func (s *Server) refuseAmbiguousUser(c call) error {
	userID := c.PathValue("user_id")
	escaped := url.QueryEscape(userID)
	if c.param("user") != "" || escaped == userID || payment.ValidateUserID(escaped) != nil {
		return nil
	}
	if err := c.Require(access.Operators); err != nil {
		return err
	}
	found, err := s.App.Search(c.Context(), c.Merchant, escaped)
	if err != nil || len(found.Orders)+len(found.Subscriptions) == 0 {
		return err
	}
	return payment.InvalidField("user_id", "could be %q or %q in a path; give it as /v1/users/-/erase?user=ID", userID, escaped)
}

func (s *Server) getErasure(c call, _ none) (wire.Erasure, error) {
	return s.App.Erasures.Get(c.Context(), c.Caller, c.PathValue("id"))
}
