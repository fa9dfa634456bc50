package gcc

import (
	"bytes"
	"cmp"

	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/include"
)

// expansionMarker, with a time macro's name after it, is that macro's value in the second pass.
const expansionMarker = "saggar-saw-"

func (run *finishedRun) mayUseClock(file source) bool {
	return !run.request.ClockUnread && file.language != "assembler"
}

// clockMarkers redefine the time macros.
func clockMarkers() []string {
	var flags []string
	for _, macro := range include.ClockMacros() {
		flags = append(flags, "-D"+macro+`="`+expansionMarker+macro+`"`)
	}
	return flags
}

// clockUse says how a compile's result depends on the time, or "". A date that variables
// have fixed makes them count.
func (run *finishedRun) clockUse(pass secondPass) string {
	if len(run.request.Output) > 0 {
		// A pragma can print a date that leaves no trace in the text.
		run.account.Used = dateVariables()
	}
	for _, macro := range include.ClockMacros() {
		if !bytes.Contains(pass.text, []byte(expansionMarker+macro)) {
			continue
		}
		if run.fixedByEpoch(macro) {
			run.account.Used = dateVariables()
			continue
		}
		for _, use := range run.driver.scanner.Read(run.Dir, pass.headers).Clock(run.defines) {
			if use.Macro == macro {
				macro += " in " + cmp.Or(use.File, "the command")
			}
		}
		return "it depends on the time, through " + macro
	}
	return ""
}

func (run *finishedRun) fixedByEpoch(macro string) bool {
	const gccWithEpoch, clangWithEpoch = 7, 16
	if toolchain.Getenv(run.Env, "SOURCE_DATE_EPOCH") == "" || !atLeast(run.tool, gccWithEpoch, clangWithEpoch) {
		return false
	}
	if run.tool.Family == familyClang {
		// Apple numbers its releases differently.
		return !targetsApple(run.tool)
	}
	return macro != "__TIMESTAMP__"
}
