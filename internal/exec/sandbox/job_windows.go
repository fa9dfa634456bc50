package sandbox

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// job is a running command, with all that it has started.
type job struct {
	pid     uint32
	process windows.Handle
	// object holds all the processes, and kills them if we die. It is 0 where we
	// are in a job ourselves that allows no other.
	object  windows.Handle
	console bool
}

// jobAccounts is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION. Times count 100 ns.
type jobAccounts struct {
	userTime, kernelTime int64
	_                    [2]int64
	_                    [2]uint32
	activeProcesses      uint32
	_                    uint32
}

// enclose puts the command, which has not yet run, in a job object.
func (j *job) enclose() {
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	// A process that asks to leave the job may, as it could with no job at all.
	err = setLimits(object, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE|windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK)
	if err != nil || windows.AssignProcessToJobObject(object, j.process) != nil {
		_ = windows.CloseHandle(object)
		return
	}
	j.object = object
}

func setLimits(object windows.Handle, flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// query fills in one class of facts about a job object, or leaves them zero.
func query[T any](object windows.Handle, class int32) (facts T) {
	_ = windows.QueryInformationJobObject(object, class, uintptr(unsafe.Pointer(&facts)), uint32(unsafe.Sizeof(facts)), nil)
	return facts
}

func (j *job) wait(outcome *action.Outcome) error {
	if _, err := windows.WaitForSingleObject(j.process, windows.INFINITE); err != nil {
		return err
	}
	var code uint32
	if err := windows.GetExitCodeProcess(j.process, &code); err != nil {
		return err
	}
	outcome.ExitCode = int(code)
	accounts := query[jobAccounts](j.object, windows.JobObjectBasicAccountingInformation)
	outcome.CPU += time.Duration(accounts.userTime+accounts.kernelTime) * 100
	limits := query[windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION](j.object, windows.JobObjectExtendedLimitInformation)
	outcome.PeakMemory = max(outcome.PeakMemory, int64(limits.PeakProcessMemoryUsed))
	return nil
}

// stop interrupts the job's processes, kills those that outlast the grace, and
// returns when all are gone.
func (j *job) stop() {
	// A console command has had the user's Ctrl-C already.
	if j.console || windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, j.pid) == nil {
		j.awaitEnd()
	}
	const interrupted = 130
	_ = windows.TerminateJobObject(j.object, interrupted)
	_ = windows.TerminateProcess(j.process, interrupted)
	j.awaitEnd()
}

func (j *job) awaitEnd() {
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(grace / 200) {
		state, _ := windows.WaitForSingleObject(j.process, 0)
		accounts := query[jobAccounts](j.object, windows.JobObjectBasicAccountingInformation)
		if state == windows.WAIT_OBJECT_0 && accounts.activeProcesses == 0 {
			return
		}
	}
}

// release lets whatever the job left running, such as mspdbsrv, live.
func (j *job) release() {
	if j.object != 0 {
		_ = setLimits(j.object, windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK)
		_ = windows.CloseHandle(j.object)
	}
	_ = windows.CloseHandle(j.process)
}
