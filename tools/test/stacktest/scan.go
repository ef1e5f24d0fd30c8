package stacktest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// TableText has a line for each attribute of each item in both tables, with gzip unpacked. A line begins with its item's key.
func (w *World) TableText() (lines []string) {
	w.T.Helper()
	tables := dynamodb.NewFromConfig(w.Cloud.AWSConfig())
	for _, table := range []string{"InboxTable", "LedgerTable"} {
		for pages := dynamodb.NewScanPaginator(tables, &dynamodb.ScanInput{TableName: new(w.Cloud.PhysicalID(table))}); pages.HasMorePages(); {
			for _, item := range Must(pages.NextPage(w.T.Context()))(w.T).Items {
				for name, value := range item {
					lines = append(lines, fmt.Sprintf("%s %s %s=%s", w.textOf("pk", item["pk"]), w.textOf("sk", item["sk"]), name, w.textOf(name, value)))
				}
			}
		}
	}
	return lines
}

func (w *World) textOf(name string, value types.AttributeValue) string {
	switch value := value.(type) {
	case *types.AttributeValueMemberS:
		return value.Value
	case *types.AttributeValueMemberN:
		return value.Value
	case *types.AttributeValueMemberB:
		if strings.HasSuffix(name, "_gzip") {
			return string(Must(io.ReadAll(Must(gzip.NewReader(bytes.NewReader(value.Value)))(w.T)))(w.T))
		}
		return string(value.Value)
	}
	w.T.Fatalf("%s is a %T, which cannot be searched", name, value)
	return ""
}
