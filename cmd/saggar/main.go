// Saggar builds native extensions. Under the name ninja, it acts as ninja.
package main

import (
	"os"

	"github.com/saggar-build/saggar/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
