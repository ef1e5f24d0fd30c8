package client

import (
	"context"
	"net/url"

	"daozhang/shared/wire"
)

// Endpoints is GET /v1/endpoints.
func (c Client) Endpoints(ctx context.Context) ([]wire.Endpoint, error) {
	list, err := Get[wire.List[wire.Endpoint]](ctx, c, "/v1/endpoints", nil)
	return list.Data, err
}

// TestEndpoint is POST /v1/endpoints/{name}/test.
func (c Client) TestEndpoint(ctx context.Context, name string) (wire.EndpointTest, error) {
	return Post[wire.EndpointTest](ctx, c, "/v1/endpoints/"+url.PathEscape(name)+"/test", struct{}{})
}
