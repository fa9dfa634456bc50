package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/saggar-build/saggar/internal/exec/remote/remotetest"
)

// server [FLAGS] starts the stand-in server for the rest of the script, and puts
// its address in $SERVER. Then:
//
//	server fault [NAME]   makes it misbehave, or behave again
//	server await N        waits until the client is following N held actions
//	server counts         prints what it has seen since the last time
//	server stop
func server(ts *testscript.TestScript, _ bool, args []string) {
	running, _ := ts.Value(serverKey{}).(**remotetest.Server)
	switch append(args, "")[0] {
	case "fault":
		(*running).Misbehave(remotetest.Fault(append(args, "")[1]))
	case "await":
		count, err := strconv.Atoi(args[1])
		ts.Check(err)
		for deadline := time.Now().Add(5 * time.Minute); (*running).Followed() != count; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				ts.Fatalf("it follows %d actions", (*running).Followed())
			}
		}
	case "stop":
		(*running).Stop()
	case "counts":
		counts := (*running).TakeCounts()
		fmt.Fprintf(ts.Stdout(), "blobs %d\nrepeats %d\nbusiest %d\ncancelled %d\n", counts.Blobs, counts.Repeats, counts.Busiest, counts.Cancelled)
		for _, method := range slices.Sorted(maps.Keys(counts.Calls)) {
			fmt.Fprintln(ts.Stdout(), method, counts.Calls[method])
		}
	default:
		options := remotetest.Options{Dir: ts.Getenv("TMPDIR")}
		flags := flag.NewFlagSet("server", flag.ContinueOnError)
		flags.StringVar(&options.Instance, "instance", "", "")
		flags.StringVar(&options.Token, "token", "", "")
		flags.StringVar(&options.Platform, "platform", "", "")
		flags.BoolVar(&options.Zstd, "zstd", false, "")
		flags.BoolVar(&options.ReadOnly, "read-only", false, "")
		flags.DurationVar(&options.Latency, "latency", 0, "")
		flags.IntVar(&options.Workers, "workers", 2, "")
		ts.Check(flags.Parse(args))
		started, err := remotetest.Start(options)
		ts.Check(err)
		ts.Defer(started.Stop)
		*running = started
		ts.Setenv("SERVER", started.Address)
		// A machine that is busy with other tests must not look like a dead server.
		ts.Setenv("SAGGAR_REMOTE_TIMEOUT", "1m")
	}
}

// serverKey finds the place for the script's server among its values.
type serverKey struct{}
