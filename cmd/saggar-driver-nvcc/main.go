// Command saggar-driver-nvcc is the built-in nvcc driver as a plugin.
package main

import (
	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/gcc"
	"github.com/saggar-build/saggar/plugins/msvc"
	"github.com/saggar-build/saggar/plugins/nvcc"
)

func main() { driver.Serve(nvcc.New(gcc.New(), msvc.New())) }
