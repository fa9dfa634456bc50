package sandbox

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// startJob starts a command. The standard library cannot: it has no way to let
// the system find the program, nor to join a job before the command runs.
func startJob(c *action.Command, env []string, streams [3]*os.File, console bool) (*job, error) {
	var text [3]*uint16
	for i, s := range []string{c.Path, cmp.Or(c.Line, windows.ComposeCommandLine(c.Args)), c.Dir} {
		if s != "" {
			var err error
			if text[i], err = windows.UTF16PtrFromString(s); err != nil {
				return nil, err
			}
		}
	}
	program, line, dir := text[0], text[1], text[2]
	block, err := environmentBlock(env)
	if err != nil {
		return nil, err
	}

	// The command gets these handles alone. With another's pipe it would keep
	// that command from ending.
	var standard [3]windows.Handle
	var passed []windows.Handle
	self := windows.CurrentProcess()
	for i, stream := range streams {
		// One of our own streams may be missing, and then so is the command's.
		if windows.DuplicateHandle(self, windows.Handle(stream.Fd()), self, &standard[i], 0, true, windows.DUPLICATE_SAME_ACCESS) == nil {
			defer func() { _ = windows.CloseHandle(standard[i]) }()
			passed = append(passed, standard[i])
		}
	}
	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return nil, err
	}
	defer attributes.Delete()
	if len(passed) > 0 {
		size := uintptr(len(passed)) * unsafe.Sizeof(passed[0])
		if err := attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&passed[0]), size); err != nil {
			return nil, err
		}
	}
	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	startup.Flags = windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = standard[0], standard[1], standard[2]

	flags := uint32(windows.CREATE_SUSPENDED | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT)
	if !console {
		flags |= windows.CREATE_NEW_PROCESS_GROUP // Ctrl-C is ours to pass on.
	}
	var started windows.ProcessInformation
	if err := windows.CreateProcess(program, line, nil, nil, len(passed) > 0, flags, &block[0], dir, &startup.StartupInfo, &started); err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(started.Thread) }()
	j := &job{pid: started.ProcessId, process: started.Process, console: console}
	j.enclose()
	if _, err := windows.ResumeThread(started.Thread); err != nil {
		_ = windows.TerminateProcess(j.process, 1)
		j.release()
		return nil, err
	}
	return j, nil
}

// environmentBlock lays out an environment as Windows wants it: sorted by name
// without regard to case, each entry ended by a zero, and then one more.
func environmentBlock(env []string) ([]uint16, error) {
	name := func(entry string) string {
		before, _, _ := strings.Cut(entry, "=")
		return strings.ToUpper(before)
	}
	var block []uint16
	for _, entry := range slices.SortedStableFunc(slices.Values(env), func(a, b string) int {
		return strings.Compare(name(a), name(b))
	}) {
		if entry == "" {
			continue // It would end the block.
		}
		text, err := windows.UTF16FromString(entry)
		if err != nil {
			return nil, err
		}
		block = append(block, text...)
	}
	return append(block, 0, 0), nil
}
