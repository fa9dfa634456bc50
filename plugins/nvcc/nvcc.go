// Package nvcc is the driver for NVIDIA's CUDA compiler.
//
// nvcc hands preprocessing, host code and linking to a host compiler, and this
// driver does likewise: it restates that part of a command as the host compiler
// will see it, and asks the host's own driver about it. So no host flag is
// understood twice.
package nvcc

import (
	"context"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain/include"
)

const name = "nvcc"

// Driver understands nvcc.
type Driver struct {
	hostDrivers []driver.Driver
	hosts       memo[host]
	gpus        memo[string]
	scanner     include.Scanner
}

var _ interface {
	driver.Driver
	driver.Finder
	driver.Checker
	driver.Estimator
	driver.Preprocessor
} = (*Driver)(nil)

// New returns the driver, given those of the host compilers. A command whose
// host compiler none of them knows is opaque.
func New(hosts ...driver.Driver) *Driver { return &Driver{hostDrivers: hosts} }

// Describe implements driver.Driver. The revision includes the hosts', since a
// correction to one of them is a correction to this driver.
func (d *Driver) Describe(ctx context.Context) (driver.Info, error) {
	info := driver.Info{Name: name, Revision: 1, Programs: []string{"nvcc", "nvcc-[0-9]*"}}
	for _, host := range d.hostDrivers {
		hostInfo, err := host.Describe(ctx)
		if err != nil {
			return driver.Info{}, err
		}
		info.Revision += hostInfo.Revision
	}
	return info, nil
}

// memo remembers the probes that succeeded.
type memo[T any] struct {
	mu     sync.Mutex
	values map[string]T
}

// get holds the lock while it probes, so that parallel steps share one probe.
func (m *memo[T]) get(key string, probe func() (T, error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.values[key]; ok {
		return value, nil
	}
	value, err := probe()
	if err == nil {
		if m.values == nil {
			m.values = map[string]T{}
		}
		m.values[key] = value
	}
	return value, err
}
