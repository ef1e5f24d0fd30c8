// Package usecases gives a benchmark the use cases on a local stack's tables, to prepare what would take hours through the API.
package usecases

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"daozhang/shared/app"
	"daozhang/shared/aws/dynamo"
	"daozhang/shared/channel/wechat"
	"daozhang/shared/engine"
	"daozhang/shared/rules/payment"
	"daozhang/tools/local/localcloud"
	"daozhang/tools/test/memstore"
)

// Shards is the template's default IndexShards.
const Shards = 4

// On returns use cases that have no channel and wake no function.
func On(cloud *localcloud.Cloud) *app.App {
	silent := slog.New(slog.DiscardHandler)
	tables := dynamo.Tables{Inbox: cloud.PhysicalID("InboxTable"), Ledger: cloud.PhysicalID("LedgerTable"), Shards: Shards}
	store := dynamo.New(dynamodb.NewFromConfig(cloud.AWSConfig()), tables, silent)
	return app.New(engine.New(store, memstore.NewQueues(engine.Now), silent), payment.Policy{}, nil, wechat.Name)
}
