package httpapi

import "daozhang/shared/wire"

func (s *Server) getStatement(c call, _ none) (wire.Statement, error) {
	return s.App.Days.Statement(c.Context(), c.Caller, c.channel(), c.PathValue("month"))
}
