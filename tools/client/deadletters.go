package client

import (
	"context"

	"daozhang/shared/wire"
)

// CountDeadLetters is GET /v1/dead-letters/count.
func (c Client) CountDeadLetters(ctx context.Context) (wire.Count, error) {
	return Get[wire.Count](ctx, c, "/v1/dead-letters/count", nil)
}

// ReplayMany is POST /v1/dead-letters/replay.
func (c Client) ReplayMany(ctx context.Context, selection wire.DeadLetterSelection) (wire.BulkOutcome, error) {
	return Post[wire.BulkOutcome](ctx, c, "/v1/dead-letters/replay", selection)
}

// DiscardMany is POST /v1/dead-letters/discard.
func (c Client) DiscardMany(ctx context.Context, selection wire.DeadLetterSelection) (wire.BulkOutcome, error) {
	return Post[wire.BulkOutcome](ctx, c, "/v1/dead-letters/discard", selection)
}
