package httpapi

import "daozhang/shared/wire"

func (s *Server) eraseUser(c call, _ none) (wire.Erasure, error) {
	return s.App.Erasures.Start(c.Context(), c.Caller, c.PathValue("user_id"))
}

func (s *Server) getErasure(c call, _ none) (wire.Erasure, error) {
	return s.App.Erasures.Get(c.Context(), c.Caller, c.PathValue("id"))
}
