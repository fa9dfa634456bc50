package cuda_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/toolchain/cuda"
)

func TestWhatAGPUUses(t *testing.T) {
	for _, c := range []struct {
		gpu           cuda.GPU
		offered, used string
	}{
		{86, "sm_75 sm_80 sm_89 sm_90 compute_80", "sm_80"},
		{89, "sm_80 sm_86 compute_89", "sm_86"},
		{90, "sm_80 sm_90 sm_90a compute_90a", "sm_90 sm_90a"},
		{100, "sm_90a compute_90a compute_75 compute_80", "compute_80"},
		{103, "sm_100a sm_100f compute_90", "sm_100f"},
		{120, "sm_100f compute_100f compute_120a", "compute_120a"},
		{121, "sm_120a sm_100", ""},
		// Where NVIDIA promises nothing, what the GPU would fall back on stays too.
		{87, "sm_80 sm_86 compute_80", "sm_80 sm_86 compute_80"},
		{89, "sm_80 sm_86 sm_87", "sm_86 sm_87"},
		{107, "sm_100f compute_90", "sm_100f compute_90"},
	} {
		var offered []cuda.Architecture
		for name := range strings.FieldsSeq(c.offered) {
			a, _ := cuda.ParseArchitecture(name)
			offered = append(offered, a)
		}
		if got := fmt.Sprint(cuda.Used(offered, c.gpu)); got != "["+c.used+"]" {
			t.Errorf("%v uses %s of %s, want %s", c.gpu, got, c.offered, c.used)
		}
	}
}

// loader is one way in which a GPU's driver may choose code, within NVIDIA's rules.
type loader struct {
	gpu cuda.GPU
	// variants are in the order of its preference among code of one version.
	variants []string
	// isolated GPUs share binaries with no other.
	isolated []cuda.GPU
}

func (l loader) choose(offered []cuda.Architecture) string {
	for _, form := range []cuda.Form{cuda.Binary, cuda.PTX} {
		for version := l.gpu; version > 0; version-- {
			related := version == l.gpu || version/10 == l.gpu/10 && !slices.Contains(l.isolated, version) && !slices.Contains(l.isolated, l.gpu)
			for _, variant := range l.variants {
				runs := map[string]bool{"": related || form == cuda.PTX, "f": related, "a": version == l.gpu}[variant]
				if a := (cuda.Architecture{Form: form, GPU: version, Variant: variant}); runs && slices.Contains(offered, a) {
					return a.String()
				}
			}
		}
	}
	return "nothing"
}

func TestAnyLoaderChoosesTheSameFromWhatIsUsed(t *testing.T) {
	gpus := rapid.SampledFrom([]cuda.GPU{70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121})
	architectures := rapid.Custom(func(t *rapid.T) cuda.Architecture {
		a := cuda.Architecture{Form: rapid.SampledFrom([]cuda.Form{cuda.Binary, cuda.PTX}).Draw(t, "form"), GPU: gpus.Draw(t, "version")}
		if a.GPU >= 90 {
			a.Variant = rapid.SampledFrom([]string{"", "a", "f"}).Draw(t, "variant")
		}
		return a
	})
	rapid.Check(t, func(t *rapid.T) {
		offered := rapid.SliceOfNDistinct(architectures, 1, 16, rapid.ID).Draw(t, "offered")
		variants := rapid.Permutation([]string{"", "a", "f"}).Draw(t, "variants")
		isolated := rapid.SliceOf(rapid.SampledFrom([]cuda.GPU{72, 87, 101})).Draw(t, "isolated")
		for _, gpu := range []cuda.GPU{72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121} {
			l, used := loader{gpu, variants, isolated}, cuda.Used(offered, gpu)
			if got, want := l.choose(used), l.choose(offered); got != want {
				t.Fatalf("%v runs %s of %v, but %s of all", gpu, got, used, want)
			}
			if plain := gpu == 80 || gpu == 86; plain && len(used) > 1 {
				t.Fatalf("%v needs only one of %v", gpu, used)
			}
		}
	})
}

func TestSelections(t *testing.T) {
	for text, want := range map[string]string{
		"9.0;8.6": "{[8.6 9.0] false}", "sm_86, 120 9.0a+PTX;": "{[8.6 9.0 12.0] false}", "Native;8.0": "{[8.0] true}",
		"8": "error", "12": "error", "8.6.1": "error", "all": "error", "compute_80": "error",
	} {
		selection, err := cuda.ParseSelection(text)
		got := fmt.Sprint(selection)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
