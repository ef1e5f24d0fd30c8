package client

import (
	"context"
	"net/url"

	"daozhang/shared/wire"
)

// EraseUser is POST /v1/users/{user_id}/erase.
func (c Client) EraseUser(ctx context.Context, userID string) (wire.Erasure, error) {
	return Post[wire.Erasure](ctx, c, "/v1/users/-/erase?user="+url.QueryEscape(userID), struct{}{})
}

// Erasure is GET /v1/erasures/{id}.
func (c Client) Erasure(ctx context.Context, id string) (wire.Erasure, error) {
	return Get[wire.Erasure](ctx, c, "/v1/erasures/"+url.PathEscape(id), nil)
}
