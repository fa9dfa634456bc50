package diagnose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// moduleIn returns the paths of a module or package in some folders.
func moduleIn(folders []string, name string) (paths []string) {
	for _, folder := range folders {
		name := strings.ReplaceAll(name, ".", "/")
		paths = append(paths, glob(folder, name, name+".py", name+".so", name+".*.so", name+".*.pyd")...)
	}
	return paths
}

func (q *inquiry) missingModule(fact driver.Fact) []finding {
	name := fact.Name
	top, _, dotted := strings.Cut(name, ".")
	kind := driver.FactKind(cmp.Or(map[string]string{"torch": "no-torch", "saggar": "no-saggar"}[name], string(missingModule)))
	if r := replacementOf("module", name); r != nil {
		return r.finding(name).only()
	}
	if findings := q.builtElsewhere(name); findings != nil {
		return findings
	}
	if dotted {
		return q.missingInside(driver.Fact{Name: lastPart(name), Other: strings.TrimSuffix(name, "."+lastPart(name))})
	}
	p, installed := packageOf("module", top), moduleIn(q.sitePackages(), top)
	const unisolated = "install this package with --no-build-isolation"
	switch {
	case q.script.Isolated && len(installed) > 0:
		return found(kind, fmt.Sprintf("%s is installed, but the installer builds in an isolated environment, which lacks it", top),
			when(top != "torch" && top != "saggar", "add it to build-system.requires in pyproject.toml, or ")+unisolated).only()
	case len(moduleIn(q.projects(), top)) > 0 && q.script.Python != "":
		return found(kind, top+" is the project's own, and the project's folder is not on Python's path",
			"add the script's folder to sys.path before the import, or set PYTHONPATH="+flagText(q.projects()[:1])).only()
	case p == nil && len(installed) == 0:
		if findings := q.emptySubmodule(name, func(folder string) bool { return filepath.Base(folder) == top }); findings != nil {
			return findings
		}
	}
	install := "install the package that has it"
	if p != nil {
		install = cmp.Or(when(p.Pip != "", "pip install %s", p.Pip), "install "+p.Name)
	}
	meaning := fmt.Sprintf("%s is not installed for %s", top, cmp.Or(q.script.Python, "the Python that ran"))
	if q.script.Isolated {
		meaning = top + " is not installed, and is not among the build's requirements"
	}
	return found(kind, meaning, install+when(q.script.Isolated || q.script.Python == "" && kind != missingModule, ", then %s", unisolated)).only()
}

func lastPart(module string) string { return module[strings.LastIndexByte(module, '.')+1:] }

// builtElsewhere explains an extension module that exists, but not where or as Python wants it.
func (q *inquiry) builtElsewhere(name string) []finding {
	isBuilt := func(path string) bool { return slices.Contains([]string{".so", ".pyd"}, filepath.Ext(path)) }
	local := where(q.script.Path, func(dir string) bool { return sitePackagesOf(dir+"/") == "" })
	for _, path := range where(moduleIn(q.script.Path, name), isBuilt) {
		if !strings.HasSuffix(path, q.script.Suffix) && strings.Contains(filepath.Base(path), ".cp") {
			return found("other-python", fmt.Sprintf("%s was built for another Python; this one loads *%s", q.short(path), q.script.Suffix),
				"build it again with "+q.script.Python).only()
		}
	}
	top, _, dotted := strings.Cut(name, ".")
	if installed := where(moduleIn(q.sitePackages(), name), isBuilt); len(installed) > 0 && dotted && len(moduleIn(local, top)) > 0 {
		return found("source-hides-package", fmt.Sprintf("Python imports %s, which has no %s, and not the installed package", moduleIn(local, top)[0], lastPart(name)),
			"run it from another folder, or install the project with pip install -e").only()
	}
	for _, path := range where(moduleIn(glob(q.script.Dir, "build/lib*", "build"), name), isBuilt) {
		return found("not-in-place", fmt.Sprintf("the module was built as %s, where Python does not look", q.short(path)),
			"install the project, or build it with build_ext --inplace").only()
	}
	return nil
}

// missingInside explains a Name that the module Other does not have.
func (q *inquiry) missingInside(fact driver.Fact) []finding {
	whole := fact.Other + "." + fact.Name
	if r := replacementOf("module", whole); r != nil {
		return r.finding(whole).only()
	}
	if findings := q.builtElsewhere(whole); findings != nil {
		return findings
	}
	top, _, _ := strings.Cut(fact.Other, ".")
	if version := q.installedVersion(top); version != "" && len(moduleIn(q.projects(), top)) == 0 {
		return found("other-version", fmt.Sprintf("%s %s has no %s", top, version, whole),
			fmt.Sprintf("the code is for another version of %s: install the one that the project asks for", top)+when(q.script.Isolated, ", and build with --no-build-isolation")).only()
	}
	return nil
}

// invalidName explains a module's name that Cython refuses. It comes from the build, or
// else from the source's path.
func (q *inquiry) invalidName(fact driver.Fact) []finding {
	valid := regexp.MustCompile(`[^\pL\pN_.]`).ReplaceAllString(strings.NewReplacer("/", ".", `\`, ".").Replace(fact.Name), "_")
	if valid == fact.Name {
		return nil
	}
	const meaning = "a module's name is Python identifiers joined by dots, and %s is not%s"
	if from := q.origin(`["']` + literal(fact.Name) + `["']`); from.place != "" {
		return found(fact.Kind, fmt.Sprintf(meaning, fact.Name, from), fmt.Sprintf("name the extension %s in %s", valid, from.place)).only()
	}
	return found(fact.Kind, fmt.Sprintf(meaning, fact.Name, ""), "name the extension "+valid+"; unless the build names it, its source's file and folders do").only()
}

// missingPackage explains one that CMake, Meson or pkg-config did not find.
func (q *inquiry) missingPackage(fact driver.Fact) []finding {
	name, lower := fact.Name, strings.ToLower(fact.Name)
	if slices.Contains([]string{"cuda", "cudatoolkit"}, lower) {
		return q.missingToolkit(fact)
	}
	if strings.HasPrefix(lower, "python") {
		if folder, _, _ := q.pythonInclude(); folder != "" && !exists(filepath.Join(folder, "Python.h")) {
			return q.headerOfPython("Python.h")
		}
		return nil
	}
	if findings := q.emptySubmodule(name, func(folder string) bool { return strings.EqualFold(filepath.Base(folder), name) }); findings != nil {
		return findings
	}
	variable, names := "PKG_CONFIG_PATH", []string{name + ".pc"}
	if fact.Other != "" {
		variable, names = "CMAKE_PREFIX_PATH", []string{name + "Config.cmake", lower + "-config.cmake"}
	}
	describedIn := func(folder string) []finding {
		return found(fact.Kind, fmt.Sprintf("%s is described in %s, where the build does not look", name, folder), "set "+variable+"="+flagText([]string{folder})).only()
	}
	for _, path := range where(q.checkoutFiles(), endsWith(name+".pc")) {
		if fact.Other == "" && !slices.Contains(filepath.SplitList(q.getenv(variable)), filepath.Dir(path)) {
			return describedIn(filepath.Dir(path))
		}
	}
	places := slices.Concat(q.prefixes(), q.systemPrefixes())
	for _, site := range q.sitePackages() {
		places = append(places, glob(site, lower)...)
	}
	for _, place := range places {
		for _, folder := range glob(place, "cmake", "share/cmake/*", "lib*/cmake/*", "share/pkgconfig", "lib*/pkgconfig") {
			if len(glob(folder, names...)) > 0 && place != "/usr" {
				return describedIn(folder)
			}
		}
	}
	if p := packageOf("package", lower); p != nil {
		return found(fact.Kind, "the build did not find the development files of "+p.Name,
			q.install(p)+when(p.Pip != "" && fact.Other != "", ", and add its folder to CMAKE_PREFIX_PATH")).only()
	}
	return found(fact.Kind, "the build did not find "+name, "install its development files; if they are in a folder of their own, add that to "+variable).only()
}
