package client

import (
	"context"
	"net/url"

	"daozhang/shared/wire"
)

// Statement is GET /v1/statements/{month}.
func (c Client) Statement(ctx context.Context, month string) (wire.Statement, error) {
	return Get[wire.Statement](ctx, c, "/v1/statements/"+url.PathEscape(month), c.withChannel(url.Values{}))
}
