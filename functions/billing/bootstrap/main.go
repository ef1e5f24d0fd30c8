// Command bootstrap runs the billing function on Lambda.
package main

import (
	"daozhang/functions/billing"
	"daozhang/shared/lambda/platform"
)

func main() { platform.Main(billing.New) }
