package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// patience bounds every wait, so that a failing test leaves nothing running.
const patience = time.Minute

func await(what string, done func() bool) {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			fail("gave up waiting for %s", what)
		}
	}
}

func start(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	check(cmd.Start())
	return cmd
}

// args OUTPUT ARG… writes its arguments, one a line.
func printArgs(args []string) {
	check(os.WriteFile(args[0], fmt.Appendf(nil, "%q\n", args[1:]), 0o666))
}

// spawn COMMAND… runs a child.
func spawn(args []string) { check(start(args...).Wait()) }

// hold FILE keeps a file open, and so undeletable, until a file "release" exists.
func hold(args []string) {
	file, err := os.Create(args[0])
	check(err)
	defer file.Close()
	for deadline := time.Now().Add(2 * patience); !exists("release") && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
}

// kill FILE COMMAND… kills a command once a file is held, and waits for the
// holder to die too.
func kill(args []string) {
	cmd := start(args[1:]...)
	await(args[0], func() bool { return exists(args[0]) })
	if os.Remove(args[0]) == nil {
		fail("%s is not held", args[0])
	}
	check(cmd.Process.Kill())
	await("the holder's death", func() bool { return os.Remove(args[0]) == nil })
}

// race FILE COMMAND… starts a command again once its first run holds a file, and
// releases the first when the second has said something.
func race(args []string) {
	first := start(args[1:]...)
	await(args[0], func() bool { return exists(args[0]) })
	log, err := os.Create("second.log")
	check(err)
	second := exec.Command(args[1], args[2:]...)
	second.Stdout, second.Stderr = log, log
	check(second.Start())
	await("the second run", func() bool {
		info, err := log.Stat()
		return err == nil && info.Size() > 0
	})
	check(os.WriteFile("release", nil, 0o666))
	check(first.Wait())
	check(second.Wait())
}
