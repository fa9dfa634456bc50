package nvcc

import (
	"regexp"
	"strings"
	"sync"
)

// arity is what follows an option.
type arity int

const (
	nothing arity = iota
	oneValue
	valueList // separated by commas
)

// effect is what an option means for caching, beyond being in the key.
type effect int

const (
	// harmless options read no file, write none and put no path in an output.
	// Those that name files are read by the code that needs them.
	harmless effect = iota
	// embedsPaths options put real paths into device code.
	embedsPaths
	// declined options make a command opaque.
	declined
)

// option is one of nvcc's. The rest of the driver knows it by its short name.
type option struct {
	short  string
	arity  arity
	effect effect
}

// In these lists, an option is "long/short", or one name for both. A final =
// marks a value, and a final comma a list.
const (
	harmlessOptions = `
		compile/c device-c/dc device-w/dw device-link/dlink link cubin fatbin ptx
		output-file/o= output-directory/odir= options-file/optf, x= std= machine/m= m64
		generate-dependencies-with-compile/MD generate-nonsystem-dependencies-with-compile/MMD
		dependency-output/MF= dependency-target-name/MT= generate-dependency-targets/MP
		pre-include/include, define-macro/D, undefine-macro/U, include-path/I, system-include/isystem,
		library/l, library-path/L, cudart= cudadevrt= shared no-device-link/nodlink
		compiler-bindir/ccbin= allow-unsupported-compiler use-local-env force-cl-env-setup
		compiler-options/Xcompiler, linker-options/Xlinker, ptxas-options/Xptxas, nvlink-options/Xnvlink,
		cudafe-options/Xcudafe, cicc-options/Xcicc, fatbin-options/Xfatbin,
		forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts
		gpu-architecture/arch= gpu-code/code, generate-code/gencode= relocatable-device-code/rdc= entries/e,
		profile/pg debug/g optimize/O= Ofast-compile/Ofc= dopt= optimization-info/opt-info,
		threads/t= jobserver split-compile= split-compile-extended= frandom-seed=
		ftemplate-backtrace-limit= ftemplate-depth= no-exceptions/noeh no-align-double
		no-host-device-initializer-list/nohdinitlist no-host-device-move-forward/nohdmoveforward
		expt-relaxed-constexpr extended-lambda expt-extended-lambda restrict default-stream=
		static-global-template-stub= device-entity-has-hidden-visibility= fdevice-syntax-only
		maxrregcount= use_fast_math ftz= prec-div= prec-sqrt= fmad= extra-device-vectorization
		keep-device-functions extensible-whole-program/ewp compile-as-tools-patch/astoolspatch
		no-compress compress-mode= jump-table-density/jtd= relocatable-ptx/reloc-ptx
		device-stack-protector= skip-ptx-semantics-check resource-usage/res-usage
		disable-warnings/w Werror, Wreorder Wdefault-stream-launch Wmissing-launch-bounds
		Wext-lambda-captures-this Wno-deprecated-declarations Wno-deprecated-gpu-targets
		display-error-number/err-no no-display-error-number/no-err-no brief-diagnostics/brief-diag=
		diag-error, diag-suppress, diag-warn,`

	pathEmbeddingOptions = `
		device-debug/G generate-line-info/lineinfo source-in-ptx/src-in-ptx fdevice-sanitize=
		dlink-time-opt/dlto lto gen-opt-lto ltoir optix-ir`

	// These make no file, or files that the driver does not foresee, or move
	// the intermediate files, or replace parts of the toolkit.
	declinedOptions = `
		cuda preprocess/E generate-dependencies/M generate-nonsystem-dependencies/MM lib run run-args,
		help/h version/V dryrun verbose/v verbose2/v2 list-gpu-code/code-ls list-gpu-arch/arch-ls
		keep keep-dir= save-temps objdir-as-tempdir/objtemp clean-targets/clean time= fdevice-time-trace=
		archiver-binary/arbin= archive-options/Xarchive, libdevice-directory/ldir= target-directory/target-dir=
		dont-use-profile/noprof qpp-config= input-drive-prefix/idp= dependency-drive-prefix/ddp= drive-prefix/dp=
		host-linker-script/hls= augment-host-linker-script/aug-hls relocatable-link/r host-relocatable-link`

	// joinable options may run into their value, as in -Ifolder. The value of
	// a numeric one is a number.
	joinable = "lLDUI"
	numeric  = "Ot"
)

// options maps "--long" and "-short" to the option.
var options = sync.OnceValue(func() map[string]option {
	table := map[string]option{}
	for meaning, list := range map[effect]string{harmless: harmlessOptions, embedsPaths: pathEmbeddingOptions, declined: declinedOptions} {
		for entry := range strings.FieldsSeq(list) {
			o := option{effect: meaning}
			switch entry[len(entry)-1] {
			case '=':
				o.arity = oneValue
			case ',':
				o.arity = valueList
			}
			long, short, two := strings.Cut(strings.TrimRight(entry, "=,"), "/")
			if o.short = long; two {
				o.short = short
			}
			table["--"+long], table["-"+o.short] = o, o
		}
	}
	return table
})

// lookUp finds the option that arg starts, and the value that arg holds, if any.
func lookUp(arg string) (o option, value string, hasValue bool) {
	flag, value, hasValue := strings.Cut(arg, "=")
	if o, ok := options()[flag]; ok {
		return o, value, hasValue
	}
	switch {
	case len(arg) <= 2:
	case strings.Contains(joinable, arg[1:2]), strings.Contains(numeric, arg[1:2]) && strings.Trim(arg[2:], "0123456789") == "":
		return options()[arg[:2]], arg[2:], true
	case strings.Contains(numeric, arg[1:2]):
		// nvcc does not forward these, so it is an option of a later release.
		return option{short: flag[1:], effect: declined}, "", false
	}
	return option{}, "", false
}

var helpEntry = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(--\S+)[^(\n]*\s*\((-\S+)\)`) })

// unknownOptions lists the options in nvcc's help that the driver does not know.
// One could pass for a joined value, as -lineinfo would for a library, or for a
// flag to forward to the host compiler.
func unknownOptions(help string) []string {
	var unknown []string
	for _, entry := range helpEntry().FindAllStringSubmatch(help, -1) {
		for _, name := range entry[1:] {
			if _, known := options()[name]; !known {
				unknown = append(unknown, name)
			}
		}
	}
	return unknown
}

// phaseOptions are the options of nvcc's own sub-programs that name no file and
// embed no path, without their dashes. Any other may do either.
const phaseOptions = `
	v verbose w disable-warnings Werror warning-as-error O O0 O1 O2 O3 O4 opt-level
	warn-spills warn-on-spills warn-lmem-usage warn-on-local-memory-usage warn-double-usage warn-on-double-precision-use
	dlcm def-load-cache dscm def-store-cache flcm force-load-cache fscm force-store-cache
	maxrregcount register-usage-level regUsageLevel minnctapersm maxntid fmad
	allow-expensive-optimizations disable-optimizer-constants disable-optimizer-consts
	suppress-stack-size-warning suppress-arch-warning suppress-debug-info position-independent-code pic
	diag_suppress diag_remark diag_warning diag_error display_error_number no_display_error_number
	promote_warnings error_limit compress compress-all compress-mode`

// unknownPhaseOption returns the first option among words that is not one of
// phaseOptions, or "". A word that is no option is the value of the one before.
func unknownPhaseOption(words []string) string {
	known := " " + strings.Join(strings.Fields(phaseOptions), " ") + " "
	for i, word := range words {
		flag, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		isValue := i > 0 && word != "" && !strings.ContainsAny(word, `-/\.@`)
		if !isValue && !strings.Contains(known, " "+flag+" ") {
			return word
		}
	}
	return ""
}
