package config

import (
	"fmt"
	"strings"

	"github.com/saggar-build/saggar/internal/base/typo"
)

// misspelt returns a warning for each variable of env that is nearly a setting's.
// Other SAGGAR_ names pass, since Saggar's processes talk to each other by some.
func misspelt(env []string) (warnings []string) {
	for _, entry := range env {
		if rest, ours := strings.CutPrefix(entry, "SAGGAR_"); ours {
			names := []string{"HOME"}
			for _, known := range settings() {
				names = append(names, strings.ToUpper(known.name))
			}
			name, _, _ := strings.Cut(rest, "=")
			if meant := typo.Nearest(name, names); meant != "" && meant != name {
				warnings = append(warnings, fmt.Sprintf("warning: SAGGAR_%s is no setting; did you mean SAGGAR_%s?", name, meant))
			}
		}
	}
	return warnings
}
