//go:build unix

package report

import (
	"strconv"
	"testing"

	"github.com/saggar-build/saggar/internal/store/record"
)

func text(selector string) string { return "document.querySelector('" + selector + "').textContent" }

func texts(selector string) string {
	return "Array.from(document.querySelectorAll('" + selector + "'), node => node.textContent)"
}

// TestPage shares one browser among its parts, since starting one takes longest.
func TestPage(t *testing.T) {
	b := newBrowser(t)
	for name, part := range map[string]func(*browser){
		"small": testSmall, "markup": testMarkup, "large": testLarge, "empty": testEmpty,
		"failures": testFailuresComeFirst, "warnings": testErrorAmongWarnings, "interrupted": testInterrupted,
		"no steps": testFailedWithoutSteps, "hits": testHits, "finding": testFinding,
	} {
		t.Run(name, func(t *testing.T) {
			b.t = t
			part(b)
			b.expectQuiet()
		})
	}
}

func testSmall(b *browser) {
	b.open(reported(b.t, small()...))
	b.expect(texts(".figure"), "10.0 s,5,20%,9.0 s,1.6×,200 MB")
	b.expect(texts("#critical .name"), "gen.h,b.o,app")
	b.expect(texts("#headers .name"), "common.h,gen.h")
	b.click("#installed-headers", 0.5, 10)
	b.expect(texts("#headers .name"), "/usr/include/c++")
	b.expect(texts("#rows .name"), "a.o,b.o,gen.h,app,c.o")
	b.click("#columns button", 0.1, 10)
	b.expect(texts("#rows .name"), "a.o,app,b.o,c.o,gen.h")

	// 35% along the first lane is the cached step, which is drawn in its colour.
	b.click("#timeline", 0.35, 30)
	b.expect(text("#step-command"), "c++ -c c.cc -o c.o")
	b.eval("0")
	b.expect("byId('timeline').getContext('2d').getImageData(timeline.width * 0.37, 24, 1, 1).data", "47,143,104,255")
	// After zooming in on that, the place of the link is another step's.
	b.click("#zoom-in", 0.5, 10)
	b.click("#timeline", 0.9, 30)
	b.expect(text("#detail h2"), "b.o")

	b.resize(420, 800)
	b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
	b.resize(1280, 1000)
}

func testMarkup(b *browser) {
	const markup = `</script><!--<b id="made">vector<int> &amp; /*data*/ /*script*/`
	failed := step(markup, 0, 1, "a.cc", markup+".h")
	failed.Result, failed.ExitCode, failed.Reason = record.Failed, 1, markup
	failed.Output = []byte("\x1b[01;31m\x1b[Kerror:\x1b[m " + markup + " caf\xe9 \u2028")
	b.open(reported(b.t, step("longer.o", 0, 5, "b.cc"), failed))
	b.expect(text("#output"), "error: "+markup+" caf\ufffd \u2028")
	b.expect(text("#detail h2"), markup)
	b.expect("document.querySelector('#made')", "null")
}

func testLarge(b *browser) {
	b.open(reported(b.t, large()...))
	b.expect(text("#count"), "10,000")
	// What keeps it quick is that the page does not grow with the build.
	b.expect("document.querySelectorAll('*').length < 1000", "true")
	b.click("#columns button:nth-child(3)", 0.9, 10)
	b.eval("byId('steps').scrollTop = 1e9")
	b.eval("0")
	b.expect(text("#rows .row:last-child .name")+" === steps.at(-1).name", "true")

	b.click("#search", 0.5, 10)
	b.call("Input.insertText", map[string]any{"text": "UNUSED v9876_"}, nil)
	b.expect(text("#count"), "1 of 10,000")
	b.click("#rows .row", 0.5, 10)
	b.expect(text("#output"), "file9876.cc:1:1: warning: unused variable 'v9876_'\n")
}

func testEmpty(b *browser) {
	b.open(reportOf(b.t, func(w *record.Writer) { check(b.t, w.Close(0)) }))
	b.expect(text("#rows"), "Everything was up to date.")
	b.expect("document.body.innerText.includes('NaN')", "false")
}

// BenchmarkBrowser reports the page's own timings with 10,000 steps. Reading a
// pixel and a height makes the browser finish drawing and laying out.
func BenchmarkBrowser(b *testing.B) {
	tab, r := newBrowser(b), reported(b, large()...)
	timed := func(work string) string {
		return "(start => (" + work + ", document.body.offsetHeight, performance.now() - start))(performance.now())"
	}
	totals := map[string]float64{}
	for b.Loop() {
		tab.open(r)
		for _, m := range [][2]string{
			{"load-ms", "performance.getEntriesByType('navigation')[0].loadEventStart"},
			{"redraw-ms", timed("timeline.draw(), timeline.canvas.getContext('2d').getImageData(0, 0, 1, 1)")},
			{"sort-ms", timed("byId('columns').firstChild.click()")},
			{"filter-ms", timed("byId('search').value = 'unused v98', table.update()")},
		} {
			took, err := strconv.ParseFloat(tab.eval(m[1]), 64)
			check(b, err)
			totals[m[0]] += took
		}
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(b.N), unit)
	}
}
