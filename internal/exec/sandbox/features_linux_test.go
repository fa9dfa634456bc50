package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

func systemTools() tools {
	all := tools{
		"calls": makeCalls, "escape": makeEscape, "look": makeManyLooks, "features": reportFeatures, "without": runWithout,
		"dial": func(args []string) error {
			connection, err := net.Dial("tcp", args[0])
			if err != nil {
				return err
			}
			return connection.Close()
		},
		"loopback": func([]string) error {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err == nil {
				_, err = net.Dial("tcp", listener.Addr().String())
			}
			return err
		},
	}
	maps.Copy(all, unixTools())
	return all
}

// reportFeatures prints what an Executor claims, and what it then does.
func reportFeatures([]string) error {
	e := New()
	defer e.Close()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	a := action.Action{Observe: true, Offline: true, Env: os.Environ(), Commands: []action.Command{tool("/", "dial", listener.Addr().String())}}
	outcome := must(e.Execute(context.Background(), &a))
	a.Confine, a.Commands = new(action.Confinement), []action.Command{Shell(":", "/")}
	_, refusal := e.Execute(context.Background(), &a)
	f := e.Features()
	fmt.Printf("observe %v %v, offline %v %v, confine %v %v",
		f.Observe == nil, outcome.Observed, f.Offline == nil, outcome.ExitCode != 0, f.Confine == nil, refusal == nil)
	return nil
}

// runWithout reports the features under a filter like a container's, which takes
// away what its argument names.
func runWithout(args []string) error {
	const refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	var f filter
	f.load(numberOffset)
	if strings.Contains(args[0], "seccomp") {
		f.answerWhen(unix.BPF_JEQ, unix.SYS_SECCOMP, refuse)
	}
	if strings.Contains(args[0], "memory") {
		f.answerWhen(unix.BPF_JEQ, unix.SYS_PROCESS_VM_READV, refuse)
	}
	if strings.Contains(args[0], "mounts") {
		f.answerWhen(unix.BPF_JEQ, unix.SYS_MOUNT, refuse)
	}
	if strings.Contains(args[0], "namespaces") {
		f.when(unix.BPF_JEQ, unix.SYS_CLONE, func() {
			f.loadArgument(0)
			f.answerWhen(unix.BPF_JSET, unix.CLONE_NEWUSER|unix.CLONE_NEWNET|unix.CLONE_NEWNS, refuse)
			f.answer(unix.SECCOMP_RET_ALLOW)
		})
	}
	f.answer(unix.SECCOMP_RET_ALLOW)
	runtime.LockOSThread()
	if _, err := f.install(0); err != nil {
		return err
	}
	next := tool("/", "features")
	return syscall.Exec(next.Path, next.Args, os.Environ())
}

func TestMissingFeaturesAreReportedAndDoneWithout(t *testing.T) {
	need(t, newExecutor(t).Features().Confine)
	for lacking, want := range map[string]string{
		"nothing":                "observe true true, offline true true, confine true true",
		"mounts":                 "observe true true, offline true true, confine false false",
		"namespaces":             "observe true true, offline true true, confine false false",
		"seccomp":                "observe false false, offline true true, confine false false",
		"memory":                 "observe false false, offline true true, confine false false",
		"seccomp and namespaces": "observe false false, offline false false, confine false false",
	} {
		if got, err := outside("/", "without", lacking).Output(); err != nil || string(got) != want {
			t.Errorf("without %s:\ngot  %s (%v)\nwant %s", lacking, got, err, want)
		}
	}
}

func TestBuildWithinAnObservedStepRunsUnobserved(t *testing.T) {
	_, got := succeed(t, newObserver(t), observed, tool("/", "features"))
	if want := "observe false false, offline true true, confine false false"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOfflineActionCannotReachOurListener(t *testing.T) {
	e := newExecutor(t)
	need(t, e.Features().Offline)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	for _, like := range []action.Action{{}, {Observe: true}, {Offline: true}, observed} {
		if outcome, text := execute(t, e, like, tool("/", "dial", listener.Addr().String())); (outcome.ExitCode != 0) != like.Offline {
			t.Errorf("%+v: exit code %d: %s", like, outcome.ExitCode, text)
		}
	}
	if e.helpers.isolation != filtered {
		succeed(t, e, observed, tool("/", "loopback"))
	}
}

func TestWithoutANamespaceAnyProgramHasOnlyItsOwnLoopback(t *testing.T) {
	e := newExecutor(t)
	need(t, e.Features().Observe)
	e.helpers.isolation = filtered
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	like := action.Action{Observe: true, Offline: true, AnyProgram: true}
	succeed(t, e, like, tool("/", "loopback"))
	if outcome, text := execute(t, e, like, tool("/", "dial", listener.Addr().String())); outcome.ExitCode == 0 {
		t.Errorf("it reached our listener: %s", text)
	}
}

func TestCommandsKeepTheirUserAndGainNoCapability(t *testing.T) {
	e, dir := newExecutor(t), t.TempDir()
	line := "id -u; id -g; : >made"
	if os.Geteuid() != 0 {
		line += "; grep -E 'Cap(Eff|Amb)' /proc/self/status"
	}
	_, want := succeed(t, e, action.Action{}, Shell(line+"; rm made", dir))
	if _, got := succeed(t, e, observed, Shell(line, dir)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if owner := must(os.Stat(dir + "/made")).Sys().(*syscall.Stat_t); int(owner.Uid) != os.Geteuid() {
		t.Errorf("the file belongs to %d", owner.Uid)
	}
}

const nobody = 65534

func TestRootWritesToAnotherUsersFolder(t *testing.T) {
	dir := newFolder(t, nil)
	if err := cmp.Or(os.Chown(dir, nobody-1, nobody-1), os.Chmod(dir, 0o700)); err != nil {
		t.Skip("only root can try this")
	}
	// Root in a container may have to use a user namespace.
	for _, least := range []isolation{privileged, userNamespace} {
		e := newExecutor(t)
		e.helpers.isolation = least
		if _, got := succeed(t, e, observed, Shell(": >made && rm made && stat -c %u .", dir)); got != fmt.Sprintln(nobody-1) {
			t.Errorf("isolation %d: the folder belongs to %s", least, got)
		}
	}
}

// TestAsOrdinaryUser runs all the tests again, if this is root.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the tests are running as one")
	}
	t.Parallel()
	home := must(os.MkdirTemp("", "saggar-user-"))
	defer os.RemoveAll(home)
	program := home + "/sandbox.test"
	// Had we written it ourselves, another test's child could be holding it open.
	if err := cmp.Or(exec.Command("cp", must(os.Executable()), program).Run(), os.Chmod(program, 0o755), os.Chown(home, nobody, nobody)); err != nil {
		t.Fatal(err)
	}
	again := exec.Command(program, "-test.timeout=5m")
	again.Dir, again.Env = home, append(os.Environ(), "TMPDIR="+home, "GOCOVERDIR="+home)
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if text, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, text)
	}
}
