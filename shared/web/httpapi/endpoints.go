package httpapi

import "daozhang/shared/wire"

func (s *Server) listEndpoints(c call, _ none) (wire.List[wire.Endpoint], error) {
	return s.App.Dispatcher.Endpoints(c.Context(), c.Caller)
}

func (s *Server) testEndpoint(c call, _ none) (wire.EndpointTest, error) {
	return s.App.Dispatcher.Test(c.Context(), c.Caller, c.PathValue("name"))
}
