package gcc

import (
	"os"
	"path/filepath"
	"strings"
)

// pluginAndProfileInputs are the plugins and profiles that a compile most likely reads.
// The list may be incomplete, so it makes nothing cacheable; but without
// observation it is all that tells when such a step is out of date.
func (inv *invocation) pluginAndProfileInputs() []string {
	var inputs []string
	for _, flag := range inv.pluginOrProfileFlags {
		name, value, _ := strings.Cut(flag, "=")
		info, err := os.Stat(inv.abs(value))
		switch {
		case value != "" && (err != nil || !info.IsDir()):
			inputs = append(inputs, value)
		case name == "-fauto-profile":
			inputs = append(inputs, "fbdata.afdo")
		case inv.tool.Family == familyClang:
			inputs = append(inputs, filepath.Join(value, "default.profdata"))
		case value == "":
			inputs = append(inputs, withSuffix(inv.output, ".gcda"))
		default:
			// gcc spells the object's whole path into the name, with # for each /.
			counts := withSuffix(inv.abs(inv.output), ".gcda")
			inputs = append(inputs, filepath.Join(value, strings.ReplaceAll(counts, "/", "#")), filepath.Join(value, counts))
		}
	}
	return inputs
}
