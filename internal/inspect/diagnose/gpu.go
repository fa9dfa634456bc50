package diagnose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

// archList is the variable from which PyTorch takes its architectures.
const archList = "TORCH_CUDA_ARCH_LIST"

// gpuOf reads an architecture such as "90a" or "8.6+PTX". It is 0 for other text.
func gpuOf(entry string) cuda.GPU {
	for _, architecture := range cuda.ParseNumbered(entry) {
		return architecture.GPU
	}
	return 0
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == ' ' })
}

func (q *inquiry) refusedArchitecture(fact driver.Fact) []finding {
	gpu := gpuOf(fact.Name)
	if fact.Other != "" {
		meaning := fmt.Sprintf("architecture %s lacks what the code uses (%s)", fact.Name, fact.Other)
		if gpu >= 90 && !strings.HasSuffix(fact.Name, "a") {
			if strings.Contains(fact.Other, "wgmma") {
				gpu = 90
			} else if strings.Contains(fact.Other, "tcgen05") {
				gpu = 100
			}
			return found(driver.NeedsArchitecture, meaning, fmt.Sprintf("compile only for the GPUs that the code is for, with their special features: an architecture with an a, as in %s=%sa", archList, gpu)).only()
		}
		return q.withoutGPUs(driver.NeedsArchitecture, meaning, gpu, 0, func(other cuda.GPU) bool { return other == gpu })
	}
	refused := []cuda.GPU{gpu}
	for _, option := range q.optionsOf(driver.Architecture) {
		if option.Refused {
			refused = append(refused, gpuOf(option.Value))
		}
	}
	meaning := fmt.Sprintf("%s cannot compile for compute_%s", q.toolName(), fact.Name)
	var nearest cuda.GPU
	if supported := cuda.ToolkitOf(q.tool.Path).GPUs(q.ctx, q.command.Env); q.usesNVCC() && len(supported) > 0 {
		oldest, newest := slices.Min(supported), slices.Max(supported)
		meaning += fmt.Sprintf(" (it has %s to %s)", oldest, newest)
		nearest = min(max(gpu, oldest), newest)
	}
	findings := q.withoutGPUs(fact.Kind, meaning, gpu, nearest, func(other cuda.GPU) bool { return slices.Contains(refused, other) })
	findings[0].Remedy += "; or, for such a GPU, use " + cmp.Or(when(nearest > gpu, "an older"), when(nearest > 0 && nearest < gpu, "a newer"), "another") + " CUDA toolkit"
	return findings
}

// needsArchitecture explains that a feature is not in the oldest of the command's.
func (q *inquiry) needsArchitecture(needed, feature string) []finding {
	least := gpuOf(needed)
	meaning := fmt.Sprintf("%s needs GPU architecture %s or newer", feature, least)
	chosen := mapped(q.optionsOf(driver.Architecture), func(o driver.Option) cuda.GPU { return gpuOf(o.Value) })
	switch {
	case len(chosen) == 0 && q.usesNVCC():
		return q.adding(driver.NeedsArchitecture, meaning+", and the command names none, so nvcc takes its oldest", q.spell(driver.Architecture, needed)).only()
	case len(chosen) == 0:
		return nil
	case slices.Min(chosen) >= least:
		return nil
	}
	return q.withoutGPUs(driver.NeedsArchitecture, fmt.Sprintf("%s, and the command also compiles for %s", meaning, slices.Min(chosen)),
		slices.Min(chosen), least, func(other cuda.GPU) bool { return other < least })
}

// withoutGPUs returns a finding whose remedy is to drop some architectures, among them
// gpu, from wherever they came. instead, if not 0, serves where none would be left.
func (q *inquiry) withoutGPUs(name driver.FactKind, meaning string, gpu, instead cuda.GPU, drops func(cuda.GPU) bool) []finding {
	all := q.optionsOf(driver.Architecture)
	dropped := where(all, func(o driver.Option) bool { return drops(gpuOf(o.Value)) })
	f := found(name, meaning, "")
	if f.change = (&change{remove: dropped}); len(dropped) == len(all) && instead > 0 {
		f.change.add = q.spell(driver.Architecture, fmt.Sprint(int(instead))).Words
	}
	if len(dropped) == 0 {
		f.change = nil
	}
	names := distinct(append([]string{gpu.String()}, mapped(dropped, func(o driver.Option) string { return gpuOf(o.Value).String() })...))
	number := fmt.Sprintf(`\b%d\.?%d[af]?\b`, gpu/10, gpu%10)
	from := q.origin(fmt.Sprintf(`(?:compute|sm)_%d[af]?\b`, int(gpu)), `(?i)arch.*`+number)
	variable := cmp.Or(where([]string{archList, "CUDAARCHS"}, func(variable string) bool {
		return slices.ContainsFunc(splitList(q.getenv(variable)), func(entry string) bool { return gpuOf(strings.Split(entry, "-")[0]) == gpu })
	})...)
	if from.place == "" && variable == "" {
		// A script may put its flags together from numbers.
		from = origin{place: q.lineMatching(regexp.MustCompile(`arch=compute_`), q.buildFiles())}
	}
	switch kept := where(splitList(q.getenv(variable)), func(entry string) bool { return !drops(gpuOf(strings.Split(entry, "-")[0])) }); {
	case from.place != "":
		f.Meaning += from.String()
		f.Remedy = "remove " + strings.Join(names, ", ") + " from the architectures in " + from.place
		if len(dropped) > 0 {
			f.Remedy += " (" + flagText(dropped[0].Words) + ")"
		}
		f.Remedy += when(len(dropped) == len(all) && instead > 0, ", and name %s or another in its place", instead) + when(variable != "", ", and from %s", variable)
	case variable != "":
		f.Meaning += "; it comes from " + variable
		if len(kept) == 0 && instead > 0 {
			kept = []string{cmp.Or(when(variable == archList, "%s+PTX", instead), fmt.Sprint(int(instead)))}
		}
		f.Remedy = cmp.Or(when(len(kept) > 0, "set %s='%s'", variable, strings.Join(kept, ";")), "name another in "+variable)
	case q.torch() != nil && q.torch().used && q.getenv(archList) == "":
		f.Meaning += "; PyTorch chose it, since " + archList + " is not set"
		f.Remedy = "set " + archList + when(instead > 0, "='%s+PTX'", instead)
	default:
		f.Remedy = "remove " + strings.Join(names, ", ") + " from the build's list of architectures"
	}
	return f.only()
}

// unknownGPU explains an entry of the list that PyTorch does not know.
func (q *inquiry) unknownGPU(fact driver.Fact) []finding {
	list, t := q.getenv(archList), cmp.Or(q.torch(), new(torch))
	meaning := fmt.Sprintf("%s does not know the architecture '%s'", t, fact.Name)
	known := submatch(`(?s)supported_arches = \[(.*?)\]`, text(filepath.Join(t.root, "utils", "cpp_extension.py")))
	if list == "" {
		return found(fact.Kind, meaning+", which is this machine's GPU's", "install a newer PyTorch, or set "+archList+" to an older architecture with +PTX").only()
	}
	var kept []string
	for _, entry := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(`;, "'`, r) }) {
		// 86 and sm_86 are how other tools write 8.6.
		if gpu := gpuOf(entry[strings.IndexByte(entry, '_')+1:]); gpu > 0 && !strings.Contains(entry, ".") {
			entry = gpu.String() + when(strings.HasSuffix(entry, "+PTX"), "+PTX")
		}
		if strings.Contains(known, "'"+strings.TrimSuffix(entry, "+PTX")+"'") {
			kept = append(kept, entry)
		}
	}
	remedy := "set " + archList + " to architectures that it knows, as in '8.0;9.0+PTX'"
	if len(kept) > 0 {
		remedy = fmt.Sprintf("set %s='%s'", archList, strings.Join(kept, ";"))
	}
	if place := q.lineMatching(regexp.MustCompile(archList+`\W+.*\d`), q.buildFiles()); place != "" {
		remedy += "; " + place + " sets it too"
	}
	return found(fact.Kind, meaning+", which comes from "+archList, remedy).only()
}

// toolkitFor returns an installed toolkit whose compiler fits PyTorch, or "".
func (q *inquiry) toolkitFor(t *torch) string {
	for _, kit := range distinct(append(q.toolkits(), q.systemToolkits()...)) {
		if version := cuda.Toolkit(kit).Version(q.ctx, q.command.Env); version != "" && (t == nil || t.cuda == "" || cuda.Major(version) == cuda.Major(t.cuda)) {
			return kit
		}
	}
	return ""
}

// useToolkit says how to get a toolkit, and how to make the build find it.
func (q *inquiry) useToolkit() string {
	t := q.torch()
	switch kit := q.toolkitFor(t); {
	case kit != "" && strings.HasPrefix(q.Subject, "cmake"):
		return fmt.Sprintf("set CUDACXX=%s and CUDAToolkit_ROOT=%s", flagText([]string{cuda.Toolkit(kit).Program("nvcc")}), flagText([]string{kit}))
	case kit != "":
		return fmt.Sprintf("set CUDA_HOME=%s, and put its bin first on PATH", flagText([]string{kit}))
	case t != nil && t.cuda != "":
		return fmt.Sprintf("install CUDA %s, which PyTorch was built with (saggar doctor --fix does), and point any CUDA_HOME at it", t.cuda)
	}
	return "install the CUDA toolkit, and set CUDA_HOME to the folder that holds bin/nvcc"
}

func (q *inquiry) missingToolkit(driver.Fact) []finding {
	if q.torch().lacksCUDA() && strings.Contains(q.script.Traceback, "torch") {
		return q.cpuTorch("it builds no CUDA extension, whatever CUDA_HOME says")
	}
	meaning := "the build found no CUDA compiler"
	if home := cuda.Toolkit(q.getenv("CUDA_HOME")); home != "" && !exists(home.Program("nvcc")) {
		meaning = fmt.Sprintf("CUDA_HOME is %s, which has no bin/nvcc", home)
	}
	return found(missingToolkit, meaning, q.useToolkit()).only()
}

// otherToolkit explains PyTorch's refusal of a toolkit, whose version is the fact's Name.
func (q *inquiry) otherToolkit(fact driver.Fact) []finding {
	t := cmp.Or(q.torch(), new(torch))
	meaning := fmt.Sprintf("nvcc is from CUDA %s, and %s was built with %s", fact.Name, t, cmp.Or(t.cuda, "another major version"))
	if q.script.Isolated {
		return found(otherToolkit, meaning+"; the installer fetched that PyTorch for an isolated build",
			"install the PyTorch for CUDA "+fact.Name+", then install this package with --no-build-isolation").only()
	}
	return found(otherToolkit, meaning, q.useToolkit()+"; or install the PyTorch for CUDA "+fact.Name).only()
}
