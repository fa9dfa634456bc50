//go:build unix

package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/store/record"
)

// These parts of TestPage are about builds that did not simply pass.

func failedStep(name, output string) *record.Step {
	s := step(name+".o", 0, 1, name+".c")
	s.Result, s.ExitCode, s.Output, s.Reason = record.Failed, 1, []byte(output), "output "+name+".o doesn't exist"
	s.Commands = []record.Command{{Args: []string{"cc"}, Dir: s.Dir}}
	return s
}

func compileError(name string) *record.Step {
	return failedStep(name, fmt.Sprintf("%[1]s.c:1:9: error: '%[1]s' undeclared%s\n    1 | int x = %[1]s;\n      |         ^\n", name, strings.Repeat(" and more", 20)))
}

// onScreen gives the texts of the elements that a user sees whole, without scrolling.
func onScreen(selector string) string {
	return "Array.from(document.querySelectorAll('" + selector + "')).filter(node => { const box = node.getBoundingClientRect(); " +
		"return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth }).map(node => node.textContent)"
}

func testFailuresComeFirst(b *browser) {
	b.resize(1366, 650)
	defer b.resize(1280, 1000)
	killed := failedStep("killed", "")
	killed.ExitCode = 137
	r := reported(b.t, compileError("a"), compileError("b"), killed)
	b.open(r)
	b.expect(onScreen(".failure .error")+".map(text => text.slice(0, 30))", "a.c:1:9: error: 'a' undeclared,b.c:1:9: error: 'b' undeclared")
	b.expect(onScreen(".failure code"), fmt.Sprintf("saggar replay %[1]s.1,saggar replay %[1]s.2,saggar replay %[1]s.3", r.ID))
	b.expect(onScreen(".failure:last-child .advice b")+".includes('cause')", "true")
	b.expect(text("#failures")+".includes('137')", "false")
	b.expect("document.documentElement.scrollWidth <= innerWidth && byId('output').scrollWidth <= byId('output').clientWidth", "true")
	b.expect(texts("#detail dt")+".filter(label => /Why|because/.test(label))", "Started because")
	b.click(".failure:nth-child(2) .what", 0.1, 5)
	b.expect(onScreen("#detail h2"), "b.o")

	// Many still fit, and can be opened.
	var many []*record.Step
	for i := range 16 {
		many = append(many, compileError(fmt.Sprint("file", i)))
	}
	b.open(reported(b.t, many...))
	b.expect("["+onScreen(".brief")+".length, "+onScreen(".failure code")+".length]", "16,16")
	b.click("#more", 0.5, 10)
	b.expect(onScreen(".failure:first-child .excerpt")+".length", "2")

	// An error that steps share is shown once, with the command for each.
	const shared = "common.h:1:2: error: #error no\n"
	b.open(reported(b.t, failedStep("a", shared), failedStep("b", shared)))
	b.expect("["+onScreen(".failure .error")+".length, "+onScreen(".failure code")+".length]", "1,2")
}

func testErrorAmongWarnings(b *browser) {
	warnings := strings.Repeat("a.c:2:1: warning: "+strings.Repeat("unused é ", 20)+"\n", 600)
	for _, after := range []string{"", warnings} {
		b.open(reported(b.t, failedStep("a", warnings+"a.c:9:1: error: at last\n"+after+"the end\n")))
		b.expect(text(".failure .error"), "a.c:9:1: error: at last")
		b.expect(text("#output mark"), "a.c:9:1: error: at last\n")
		b.expect(text("#output")+".endsWith('the end\\n') && "+text("#output")+".length < 70000", "true")
		b.expect("(top => top >= 0 && top < byId('output').clientHeight)(document.querySelector('mark').offsetTop - byId('output').scrollTop)", "true")
	}
}

func testInterrupted(b *browser) {
	hung := step("hung", 1, 0, "in")
	hung.Start, hung.Output = time.Now(), []byte("waiting for the lock\n")
	b.open(reportOf(b.t, func(w *record.Writer) {
		w.AddInterrupted(hung)
		w.AddWarnings("saggar: the cache is read-only")
		check(b.t, w.Close(130))
	}))
	b.expect(text("#outcome"), "Interrupted")
	b.expect(text(".failure .what")+".startsWith('hung was interrupted after')", "true")
	b.expect(texts(".failure p"), "c++ -c in -o hung,waiting for the lock")
	b.expect(texts("#rows .dot"), "interrupted")
	b.expect(text("#warning-list"), "the cache is read-only")
}

func testFailedWithoutSteps(b *browser) {
	b.open(reportOf(b.t, func(w *record.Writer) { check(b.t, w.Close(1)) }))
	b.expect(text("#outcome")+"+ ': ' +"+text("#rows"), "Failed: No step ran.")
	b.expect(text("#failures")+".includes('exit code 1')", "true")
}

func testHits(b *browser) {
	hit := step("a.o", 0, 1, "a.cc")
	hit.Result, hit.Reason = record.Cached, "output a.o older than most recent input a.cc (1772357400000000000 vs 1772357500000000000)"
	b.open(reported(b.t, hit))
	b.expect("document.body.innerText.match(/MB|1772357/)", "null")
	b.expect(texts("#legend li")+"+"+texts("#critical .aside"), "cachedcached")
	b.expect("timeline.canvas.getContext('2d').getImageData(timeline.width / 2, 30, 1, 1).data", "47,143,104,255")
}

func testFinding(b *browser) {
	late := step("late.o", 99, 0.5, "late.cc")
	late.Outputs = append(late.Outputs, "second.dwo")
	b.open(reported(b.t, step("long.o", 0, 100, "long.cc"), late))
	b.click("#search", 0.5, 10)
	b.call("Input.insertText", map[string]any{"text": "second.dwo"}, nil)
	b.expect(texts("#rows .name"), "late.o")

	b.click("#rows .row", 0.5, 10)
	for range 6 {
		b.click("#zoom-in", 0.5, 10)
	}
	b.expect("timeline.span < 2 && timeline.from <= 99.25 && 99.25 <= timeline.from + timeline.span", "true")
	b.expectQuiet()

	// The way back loads the page anew.
	b.navigate("Page.navigate", map[string]any{"url": "about:blank"})
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	b.call("Page.getNavigationHistory", nil, &history)
	b.navigate("Page.navigateToHistoryEntry", map[string]any{"entryId": history.Entries[history.CurrentIndex-1].ID})
	b.expect("byId('search').value + ': ' + "+texts("#rows .name"), "second.dwo: late.o")
}
