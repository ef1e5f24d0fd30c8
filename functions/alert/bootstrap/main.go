// Command bootstrap runs the alert function on Lambda.
package main

import (
	"daozhang/functions/alert"
	"daozhang/shared/lambda/platform"
)

func main() { platform.Main(alert.New) }
