package msvc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// devPrompt is the developer command prompt that goes with a tool.
type devPrompt struct {
	// script is vcvarsall.bat.
	script string
	// machines is its argument: "x64", or "x64_arm64" for a cross compiler.
	machines string
	version  string
}

// devPromptOf reads a path of the form VC\Tools\MSVC\VERSION\bin\HostHOST\TARGET\cl.exe,
// which Visual Studio has used since 2017.
func devPromptOf(path string) (devPrompt, bool) {
	var above [6]string
	dir := filepath.Dir(path)
	for i := range above {
		above[i], dir = strings.ToLower(filepath.Base(dir)), filepath.Dir(dir)
	}
	target, version := above[0], above[3]
	host, ok := strings.CutPrefix(above[1], "host")
	p := devPrompt{script: filepath.Join(dir, "Auxiliary", "Build", "vcvarsall.bat"), machines: host, version: version}
	if host != target {
		p.machines += "_" + target
	}
	// They become words of a cmd.exe command line.
	plain := strings.Trim(p.machines+version, "abcdefghijklmnopqrstuvwxyz0123456789._") == ""
	return p, ok && plain && above[4] == "msvc" && isFile(p.script)
}

// enter runs a prompt's script, which takes seconds, once for all its tools. It
// returns the variables that they need.
func (d *msvc) enter(ctx context.Context, p devPrompt, env []string) ([]string, error) {
	return d.prompts.Get([]string{p.script, p.machines, p.version}, func() ([]string, error) {
		system := filepath.Join(toolchain.Getenv(env, "SystemRoot"), "System32")
		// With only the system on PATH, the answer owes nothing to the caller.
		env := toolchain.Setenv(env, "PATH="+system, "VSCMD_SKIP_SENDTELEMETRY=1")
		// Running in the script's folder spares cmd.exe a quoted path, and /u
		// makes it print UTF-16 in any code page.
		output, err := toolchain.Probe(ctx, filepath.Dir(p.script), env, filepath.Join(system, "cmd.exe"), "/d", "/u", "/c",
			`.\`+filepath.Base(p.script), p.machines, "-vcvars_ver="+p.version, ">nul", "2>nul", "&&", "set")
		if err != nil {
			return nil, err
		}
		text := fromConsole(output)
		if bytes.IndexByte(output, 0) >= 0 {
			text = plaintext.FromUTF16(output, binary.LittleEndian)
		}
		all := strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
		needed := toolchain.Select(all, []string{"PATH", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LIBPATH"})
		if toolchain.Getenv(needed, "INCLUDE") == "" {
			return nil, errors.New(p.script + " did not set INCLUDE")
		}
		slices.Sort(needed)
		return needed, nil
	})
}
