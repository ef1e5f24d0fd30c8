package httpapi

import "daozhang/shared/wire"

func (s *Server) startExport(c call, body wire.StartExport) (wire.Export, error) {
	return s.App.Exports.Start(c.Context(), c.Caller, body)
}

func (s *Server) getExport(c call, _ none) (wire.Export, error) {
	return s.App.Exports.Get(c.Context(), c.Caller, c.PathValue("id"))
}
