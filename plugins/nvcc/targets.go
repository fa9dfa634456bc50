package nvcc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/toolchain/cuda"
)

// target is one piece of device code that a command asks for: a source is compiled
// for the virtual architecture, and that is made into code.
type target struct{ virtual, code cuda.Architecture }

func (t target) option() string {
	return fmt.Sprintf("-gencode=arch=%s,code=%s", t.virtual, t.code)
}

// made is what comes of it. A binary from compute_100f is one for that family.
func (t target) made() cuda.Architecture {
	if t.code.Variant == "" {
		t.code.Variant = t.virtual.Variant
	}
	return t.code
}

func (a argument) namesTargets() bool {
	return a.short == "arch" || a.short == "code" || a.short == "gencode"
}

var gencodeKeyword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(arch|code)=(\w+|\[[\w,]+\]|"[\w,]+"),(arch|code)=(\w+|\[[\w,]+\]|"[\w,]+")$`)
})

// targets lists what the command's options ask for, each once. It fails for
// -arch=native, and for a spelling that the driver does not know.
func (l *commandLine) targets(kit toolkit) ([]target, error) {
	var targets []target
	add := func(virtual string, codes ...string) bool {
		from, ok := cuda.ParseArchitecture(virtual)
		for _, name := range codes {
			code, known := cuda.ParseArchitecture(name)
			if ok = ok && known; !slices.Contains(targets, target{from, code}) {
				targets = append(targets, target{from, code})
			}
		}
		return ok && from.Form == cuda.PTX
	}
	items := func(list string) []string { return strings.Split(strings.Trim(list, `[]"`), ",") }

	switch arch := l.last("arch"); {
	case l.has("code"):
		if !add(arch, items(strings.Join(l.values("code"), ","))...) {
			return nil, fmt.Errorf("-arch=%s with its -code", arch)
		}
	case l.has("arch"):
		if targets = shorthand(arch, kit); targets == nil {
			return nil, fmt.Errorf("-arch=%s", arch)
		}
	}
	for _, value := range l.values("gencode") {
		keywords := map[string]string{}
		if match := gencodeKeyword().FindStringSubmatch(value); match != nil {
			keywords[match[1]], keywords[match[3]] = match[2], match[4]
		}
		if !add(keywords["arch"], items(keywords["code"])...) {
			return nil, fmt.Errorf("-gencode %s", value)
		}
	}
	return targets, nil
}

// shorthand returns what -arch stands for without -code, or nil.
func shorthand(name string, kit toolkit) (targets []target) {
	if name == "all" || name == "all-major" {
		var newestMajor cuda.Architecture
		for i, number := range slices.Compact(slices.Sorted(slices.Values(numbers(kit[keyArchitectures])))) {
			virtual := cuda.Architecture{Form: cuda.PTX, GPU: cuda.GPU(number)}
			if number%10 == 0 || i == 0 {
				newestMajor = virtual
			} else if name != "all" {
				continue
			}
			targets = append(targets, target{virtual, virtual.As(cuda.Binary)})
		}
		if targets == nil {
			return nil
		}
		return append(targets, target{newestMajor, newestMajor})
	}
	code, ok := cuda.ParseArchitecture(name)
	if !ok {
		return nil
	}
	virtual, plain := code.As(cuda.PTX), cuda.Architecture{Form: cuda.PTX, GPU: code.GPU}
	targets = []target{{virtual, code}}
	if code.Form != cuda.LTO {
		targets = append(targets, target{virtual, virtual}, target{plain, plain})
	}
	return slices.Compact(targets)
}
