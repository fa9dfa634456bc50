package nvcc

import (
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/archive"
)

// deviceLibraries are the names that nvlink searches for.
func (w *work) deviceLibraries() []string {
	libraries := w.paths("l")
	if w.last("cudadevrt") != "none" {
		libraries = append(libraries, "cudadevrt")
	}
	return libraries
}

// libraryDirs are those that nvcc gives to nvlink.
func (w *work) libraryDirs() []string {
	return append(w.paths("L"), w.kit.folders(varLibraries, "-L")...)
}

// accountDeviceLink adds what nvlink read, which it cannot list. It passes over
// a library for another architecture, so every candidate counts.
func (w *work) accountDeviceLink(account *driver.Account) {
	lookups := toolchain.NewLookups(w.dir)
	var archives []string
	for _, folder := range slices.Concat(w.libraryDirs(), filepath.SplitList(toolchain.Getenv(w.env, "LIBRARY_PATH"))) {
		folder = toolchain.Abs(w.dir, folder)
		for _, library := range w.deviceLibraries() {
			candidate := toolchain.Abs(folder, "lib"+library+".a")
			if w.windows {
				candidate = toolchain.Abs(folder, library+".lib")
			}
			if lookups.IsFile(candidate) {
				archives = append(archives, candidate)
			} else {
				lookups.Depend(candidate)
			}
			// nvlink reads no shared library, but finding one ends its search.
			lookups.Depend(toolchain.Abs(folder, "lib"+library+".so"))
		}
	}
	account.Reads = append(account.Reads, archives...)
	account.Absent = append(account.Absent, lookups.Absent()...)

	for _, object := range w.objects {
		archives = append(archives, toolchain.Abs(w.dir, object.path))
	}
	if thin := slices.IndexFunc(archives, isThinArchive); thin >= 0 && w.kind == driver.DeviceLink {
		refuse(account, archives[thin]+" is a thin archive, whose members the driver does not list")
	}
}

func isThinArchive(path string) bool {
	members, err := archive.ThinMembers(path)
	return len(members) > 0 || err != nil
}
