package msvc

import (
	"fmt"
	"slices"
	"strings"
)

// The options of the linkers and librarians that the driver can follow. Those
// that are not listed, such as for profiles, .NET, MIDL or ThinLTO's cache, make
// a command opaque.
const (
	linkSwitches = ` align aligncomm allowbind allowisolation alternatename appcontainer base brepro
		call-graph-profile-sort cetcompat cgthreads debug debugtype def defaultlib delay delayload demangle
		dependentloadflag diasdkdir dll driver dynamicbase editandcontinue emittoolversioninfo end-lib entry
		errorlimit errorreport export fastfail filealign fixed force functionpadmin guard heap highentropyva
		ignore ilk implib include includeoptional incremental inferasanlibs integritycheck kernel
		largeaddressaware libpath lldignoreenv ltcg machine manifest manifestdependency manifestfile
		manifestinput manifestuac map mapinfo merge natvis nocoffgrpinfo nodefaultlib noentry noexp noimplib
		nologo nxcompat opt order out pdb pdbaltpath pdbcompress pdbpagesize pdbsourcepath pdbstripped profile
		release safeseh section sourcelink stack start-lib stub subsystem swaprun threads timestamp tlbid
		tsaware vctoolsdir vctoolsversion verbose version wholearchive winsdkdir winsdkversion winsysroot wx
		-color-diagnostics -color-diagnostics=always -color-diagnostics=never -no-color-diagnostics `
	archiveSwitches = ` brepro def errorreport export ignore include lib libpath llvmlibempty llvmlibthin ltcg
		machine name nodefaultlib nologo out remove subsystem verbose wx `
)

// linkLine is the parsed command line of a linker or a librarian.
type linkLine struct {
	// switches holds each option's values in order, by its name in lower case.
	switches map[string][]string
	// files are the objects and libraries, as written.
	files []string
}

// parseSwitch splits /NAME:value. An absolute path is no option, since the name
// of one has no slash and no dot.
func parseSwitch(arg string) (name, value string, ok bool) {
	if arg == "" || arg[0] != '/' && arg[0] != '-' {
		return "", "", false
	}
	name, value, _ = strings.Cut(arg[1:], ":")
	return strings.ToLower(name), value, arg[0] == '-' || onWindows || !strings.ContainsAny(name, "/.")
}

func isSwitch(arg, name string) bool {
	found, _, ok := parseSwitch(arg)
	return ok && found == name
}

func parseLink(args []string, known string) (linkLine, error) {
	line := linkLine{switches: map[string][]string{}}
	names := strings.Fields(known)
	for _, arg := range args {
		name, value, ok := parseSwitch(arg)
		switch {
		case !ok && strings.ContainsAny(strings.TrimPrefix(arg, `\\?\`), "*?"):
			return line, fmt.Errorf("%s is a pattern", arg)
		case !ok:
			line.files = append(line.files, arg)
		case !slices.Contains(names, name):
			return line, unknownOption(arg)
		default:
			line.switches[name] = append(line.switches[name], value)
			if name == "wholearchive" && value != "" {
				line.files = append(line.files, value)
			}
		}
	}
	return line, nil
}

func (l linkLine) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(l.switches[name]) > 0 })
}

// last returns the value that overrides an option's others.
func (l linkLine) last(name string) string {
	if values := l.switches[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// lastValueHas reports whether an option's last value lists a keyword, as EMBED is in
// /MANIFEST:EMBED,ID=2.
func (l linkLine) lastValueHas(name, keyword string) bool {
	return slices.Contains(strings.Split(strings.ToLower(l.last(name)), ","), keyword)
}

// values returns the values of the options that are not empty.
func (l linkLine) values(names ...string) []string {
	var values []string
	for _, name := range names {
		values = append(values, l.switches[name]...)
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}
