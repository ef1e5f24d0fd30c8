package dynamo

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"daozhang/shared/engine/table"
	"daozhang/shared/rules/payment"
)

// docs/deploy.md divides a list's load by the number of shards.
func TestShardsTakeEqualShares(t *testing.T) {
	const shards, each = 768, 200
	store, counts := &Store{tables: Tables{Shards: shards}}, map[string]int{}
	for i := range shards * each {
		counts[store.shardOf(table.Position{Partition: "channel", ShardBy: "check_" + payment.Digest(payment.IDLength, strconv.Itoa(i)) + "_0"})]++
	}
	if most := slices.Max(slices.Collect(maps.Values(counts))); len(counts) != shards || most > each*13/10 {
		t.Errorf("%d of %d shards are used, and the fullest has %d against a mean of %d", len(counts), shards, most, each)
	}
}
