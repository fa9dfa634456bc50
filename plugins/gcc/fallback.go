package gcc

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// Fallback implements driver.Porter. The compiler searches both kinds of folder
// after its own, so a machine's C library is never mixed with the copies.
func (*gccDriver) Fallback(_ context.Context, req driver.FallbackRequest) ([]string, error) {
	if isArchiver(req.Tool) {
		return nil, nil
	}
	var headers, libraries []string
	for _, file := range req.Files {
		for _, folder := range []string{"/usr/local/include", "/usr/include"} {
			if rest, ok := strings.CutPrefix(file, folder+"/"); ok {
				headers = append(headers, folder)
				if target, _, _ := strings.Cut(rest, "/"); strings.Contains(target, "-linux-") {
					headers = append(headers, folder+"/"+target)
				}
			}
		}
		if name := path.Base(file); req.Kind == driver.Link && strings.HasPrefix(name, "lib") && slices.Contains([]string{".a", ".so", ".dylib"}, path.Ext(name)) {
			libraries = append(libraries, path.Dir(file))
		}
	}
	// Reversed, their names are in the order of the compiler's own search.
	slices.Sort(headers)
	slices.Reverse(headers)
	var args []string
	for _, folder := range unique(headers) {
		args = append(args, "-idirafter", req.Root+folder)
	}
	for _, folder := range unique(libraries) {
		args = append(args, "-Xlinker", "-L"+req.Root+folder)
	}
	return args, nil
}
