package ninjatool

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain/depfile"
)

func systemTools() []tool {
	return []tool{
		{name: "msvc", summary: "build helper for MSVC cl.exe (DEPRECATED)", run: runMSVC, short: "e:o:p:",
			usage: `usage: ninja -t msvc [options] -- cl.exe /showIncludes /otherArgs
options:
  -e ENVFILE load environment block from ENVFILE as environment
  -o FILE    write output dependency information to FILE.d
  -p STRING  localized prefix of msvc's /showIncludes output
`},
		{name: "wincodepage", summary: "print the Windows code page used by ninja", run: showCodePage,
			usage: "usage: ninja -t wincodepage\n"},
	}
}

// showCodePage tells a generator how to encode manifests. Go takes every path
// and command as UTF-8, whatever the system's code page.
func showCodePage(s *session) error {
	s.print("Build file encoding: UTF-8\n")
	return nil
}

func runMSVC(s *session) error {
	// The command is passed on as it was written, since programs split it differently.
	_, line, found := strings.Cut(windows.UTF16PtrToString(windows.GetCommandLine()), " -- ")
	if !found || len(s.operands) == 0 {
		return fatal{errors.New(`expected command line to end with " -- command args"`)}
	}
	var env []string
	if path, ok := s.option("e"); ok {
		var err error
		if env, err = adoptEnvironment(path); err != nil {
			return fatal{err}
		}
	}
	output := &action.Output{}
	cmd := exec.Command(s.operands[0])
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: line}
	cmd.Env, cmd.Stdout, cmd.Stderr = env, output, s.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return fatal{err}
	}
	if object, ok := s.option("o"); ok {
		prefix, _ := s.option("p")
		includes, rest, err := schedule.SplitIncludes(output, prefix)
		if err == nil {
			err = os.WriteFile(object+".d", depfile.Format(object, includes), 0o666)
		}
		if err != nil {
			// Without its depfile the object would look up to date for ever.
			_ = os.Remove(object)
			return fatal{err}
		}
		output = rest
	}
	defer output.Close()
	if _, err := output.WriteTo(s.out); err != nil {
		return err
	}
	return exitCode(cmd.ProcessState.ExitCode())
}

// adoptEnvironment reads a block of NUL-terminated variables. Its PATH becomes
// this process's, so that the compiler is looked for there.
func adoptEnvironment(path string) ([]string, error) {
	block, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("couldn't open %s: %w", path, errors.Unwrap(err))
	}
	var env []string
	for variable := range strings.SplitSeq(string(block), "\x00") {
		name, value, ok := strings.Cut(variable, "=")
		if !ok {
			break
		}
		if strings.EqualFold(name, "PATH") {
			if err := os.Setenv(name, value); err != nil {
				return nil, err
			}
		}
		env = append(env, variable)
	}
	return env, nil
}
