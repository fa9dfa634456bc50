//go:build unix

package report

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

// browser is a tab of headless Chromium, driven by the DevTools protocol over pipes.
type browser struct {
	t       testing.TB
	send    *os.File
	receive *bufio.Reader
	session string
	calls   int
	// events holds the parameters of what the tab has announced, by method.
	events map[string][]string
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBrowser(t testing.TB) *browser {
	chromium := testtool.Need(t, "chromium")
	// Not t.TempDir, which fails the test if a dying process still writes there.
	profile, err := os.MkdirTemp("", "saggar-chromium-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	cmd := exec.Command(chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-back-forward-cache",
		"--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		// Chromium refuses to start as root with its sandbox.
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirInput, send, err := os.Pipe()
	check(t, err)
	receive, theirOutput, err := os.Pipe()
	check(t, err)
	cmd.Args, cmd.ExtraFiles = append(cmd.Args, "about:blank"), []*os.File{theirInput, theirOutput}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), send.Close(), receive.Close()
	})
	_, _ = theirInput.Close(), theirOutput.Close()
	check(t, receive.SetReadDeadline(time.Now().Add(5*time.Minute)))

	b := &browser{t: t, send: send, receive: bufio.NewReader(receive), events: map[string][]string{}}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.resize(1280, 1000)
	return b
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func (b *browser) next() (m message) {
	b.t.Helper()
	data, err := b.receive.ReadBytes(0)
	check(b.t, err)
	check(b.t, json.Unmarshal(data[:len(data)-1], &m))
	if m.Method != "" {
		b.events[m.Method] = append(b.events[m.Method], string(m.Params))
	}
	return m
}

func (b *browser) call(method string, params map[string]any, result any) {
	b.t.Helper()
	b.calls++
	data, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
	}{b.calls, b.session, method, params})
	check(b.t, err)
	_, err = b.send.Write(append(data, 0))
	check(b.t, err)
	m := b.next()
	for m.ID != b.calls {
		m = b.next()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	}
	if result != nil {
		check(b.t, json.Unmarshal(m.Result, result))
	}
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// open loads a report from a file, as a user does.
func (b *browser) open(r *Report) {
	file, err := os.Create(filepath.Join(b.t.TempDir(), "report.html"))
	check(b.t, err)
	check(b.t, r.WritePage(file))
	check(b.t, file.Close())
	b.navigate("Page.navigate", map[string]any{"url": "file://" + file.Name()})
}

// navigate calls a method that loads a page, and waits for that.
func (b *browser) navigate(method string, params map[string]any) {
	b.eval("0")
	clear(b.events)
	b.call(method, params, nil)
	for len(b.events["Page.loadEventFired"]) == 0 {
		b.next()
	}
}

// eval returns an expression's value as text, once the page has been drawn.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", map[string]any{
		"expression": "new Promise(requestAnimationFrame).then(() => (" + expression + ")).then(String)", "awaitPromise": true,
	}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *browser) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// click presses the mouse on an element, at a fraction of its width and some
// pixels from its top.
func (b *browser) click(selector string, fraction, down float64) {
	b.t.Helper()
	var box struct{ X, Y, Width float64 }
	node := "document.querySelector('" + selector + "')"
	check(b.t, json.Unmarshal([]byte(b.eval(node+".scrollIntoView({block: 'nearest'}), JSON.stringify("+node+".getBoundingClientRect())")), &box))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": box.X + fraction*box.Width, "y": box.Y + down, "button": "left", "clickCount": 1}, nil)
	}
}

// expectQuiet checks that the page has had no error, and fetched nothing.
func (b *browser) expectQuiet() {
	b.t.Helper()
	if problems := append(b.events["Runtime.exceptionThrown"], b.events["Log.entryAdded"]...); len(problems) > 0 {
		b.t.Errorf("the page reported %s", problems)
	}
	if requests := b.events["Network.requestWillBeSent"]; len(requests) != 1 {
		b.t.Errorf("the requests were %s", requests)
	}
}
