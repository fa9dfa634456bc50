// Command saggar-driver-msvc is the MSVC driver as a plugin.
package main

import (
	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/msvc"
)

func main() { driver.Serve(msvc.New()) }
