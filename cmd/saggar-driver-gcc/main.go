// Command saggar-driver-gcc is the built-in gcc driver as a plugin.
package main

import (
	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/gcc"
)

func main() { driver.Serve(gcc.New()) }
