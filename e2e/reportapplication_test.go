package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	gpprof "github.com/google/pprof/profile"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A library's name, and how the page must show it.
const (
	awkwardLibrary      = "lib<img src=x onerror=alert(1)><!--{{.}}\xff\u202e.so"
	awkwardLibraryShown = `lib<img src=x onerror=alert(1)><!--{{.}}\xff\u202e.so`
)

// buildReportedFolder returns a folder with a program and two libraries. Each has one function that does much.
func buildReportedFolder(t *testing.T) string {
	t.Helper()
	const work = `__attribute__((noipa)) long %s(long limit) {
		long steps = 0;
		for (long i = 1; i < limit; i++) for (long n = i; n > 1; steps++) if (n %% 2) n = 3 * n + 1; else n /= 2;
		return steps;
	}`
	const main = `long first(long), second(long);
		int main(void) { __builtin_printf("%ld\n", own(10000) + first(30000) + second(20000)); }`
	folder, source := t.TempDir(), filepath.Join(t.TempDir(), "source.c")
	build := func(name, text string, flags ...string) {
		must(t, os.WriteFile(source, []byte(text), 0o644))
		args := append([]string{"-O1", source, "-o", filepath.Join(folder, name)}, flags...)
		testenv.Output(t, testenv.Need(t, "gcc"), args...)
	}
	build(awkwardLibrary, fmt.Sprintf(work, "first"), "-shared", "-fPIC")
	build("libsecond.so", fmt.Sprintf(work, "second"), "-shared", "-fPIC")
	build("program", fmt.Sprintf(work, "own")+main, "-L"+folder, "-l:"+awkwardLibrary, "-lsecond", "-Wl,-rpath,$ORIGIN")
	return folder
}

// awaitModule waits for a module's report, with the graph of its chosen function.
func (tab reportTab) awaitModule(name string) {
	tab.Helper()
	tab.await(fmt.Sprintf(`document.getElementById('program')?.textContent === %q &&
		document.querySelector('#graph .node') !== null`, name))
}

func (tab reportTab) awaitNotice(pattern string) {
	tab.Helper()
	tab.await(fmt.Sprintf(`new RegExp(%q).test(document.querySelector('#notice:not([hidden])')?.textContent)`, pattern))
}

func (tab reportTab) run(script string) {
	tab.Helper()
	tab.do(chromedp.Evaluate[chromedp.Void](script))
}

func TestApplicationReportInBrowser(t *testing.T) {
	t.Parallel()
	browser, folder, dir := startBrowser(t), buildReportedFolder(t), t.TempDir()
	page, counts := filepath.Join(dir, "page.html"), filepath.Join(dir, "counts")
	// Counts, unlike samples, give the modules the same shares in every run.
	temper(t, nil, "instrument", folder, "-o", filepath.Join(dir, "counting"), "--counts", counts)
	want := testenv.Output(t, filepath.Join(dir, "counting", "program"))
	temper(t, nil, "optimize", folder, "--profile", counts, "--skip-module", "libsecond.so",
		"-o", filepath.Join(dir, "fast"), "--report", page)
	if got := testenv.Output(t, filepath.Join(dir, "fast", "program")); got != want {
		t.Errorf("the optimized program prints %q, want %q", got, want)
	}

	for name, check := range map[string]func(tab reportTab){
		"overview": func(tab reportTab) {
			const figures = `[\d.]+%good\d+ of \d+.*[KM] → .*[KM].*B → .*B.*kB → .*kB\+\d+%\n`
			tab.want("#modules tbody tr", `^`+regexp.QuoteMeta(awkwardLibraryShown)+figures+
				`libsecond\.so[\d.]+%Left alone It is not among the selected modules\.\n`+
				`program`+figures+`In none of these0%`)
			tab.wantOnFirstScreen("#application-verdict", `^The profile is good for every module`)
			tab.wantOnFirstScreen("#modules", `^\s*Module`)
			tab.want("#application-note", `^2 of 3 hot modules rewritten`)
			tab.awaitModule(awkwardLibraryShown)
			if found := tab.texts("img"); len(found) > 0 {
				tab.Errorf("a name became elements: %q", found)
			}
		},
		"one module at a time, by keyboard": func(tab reportTab) {
			tab.press("#modules a", kb.ArrowDown+kb.Enter)
			tab.awaitModule("program")
			tab.want("#modules [aria-current] a", `^program$`)
			tab.want("#figures dt", `^Taken branches\n[^T]*File size$`)
			tab.choose("main", "main")
			tab.want("#old .code", `callq +own`)
			tab.press("#back", kb.Enter)
			tab.awaitFocus("#modules [aria-current] a")
			tab.await(`/^#3\/0x\w+\/application$/.test(location.hash)`)
			tab.do(chromedp.KeyEvent(kb.ArrowUp + kb.Enter))
			tab.awaitModule(awkwardLibraryShown)
			tab.want("#name", `^first$`)
		},
		"links": func(tab reportTab) {
			main, _ := openImage(t, filepath.Join(folder, "program")).definition("main")
			tab.run(fmt.Sprintf(`location.hash = '3/%#x'`, main.Value))
			tab.awaitModule("program")
			tab.want("#name", `^main$`)
			for range 2 { // the second time, the address does not change
				tab.run(`scrollTo(0, 0)`)
				tab.press(fmt.Sprintf(`nav [href="#3/%#x/quality"]`, main.Value), kb.Enter)
				tab.await(`document.activeElement.id === 'quality' && scrollY > 0`)
			}
			tab.run(`location.hash = '2'`) // it was left alone
			tab.awaitNotice(`^libsecond\.so was left alone`)
			tab.awaitModule("program")
			tab.run(`location.hash = '9'`)
			tab.awaitNotice(`has no module “9”`)
			tab.run(`history.go(-4)`)
			tab.awaitModule(awkwardLibraryShown)
		},
		"narrow": func(tab reportTab) {
			tab.do(chromedp.EmulateViewport(360, 700))
			if width := inPage[int](tab, `document.documentElement.scrollWidth`); width > 360 {
				tab.Errorf("the page is %d wide in a window of 360", width)
			}
			tab.wantWithin("#modules", ".change")
		},
	} {
		t.Run(name, func(t *testing.T) { check(openReport(browser, t, page)) })
	}

	t.Run("no profile", func(t *testing.T) {
		temper(t, nil, "optimize", folder, "--all", "-o", filepath.Join(dir, "plain"), "--report", page)
		tab := openReport(browser, t, page)
		tab.want("#application-note", `^3 of 3 modules rewritten\.`)
		tab.want("#modules tbody tr:last-child", `^programnone\d+ of \d+––`)
		tab.wantOnFirstScreen("#application-verdict", `^There is no profile\.`)
		if got := testenv.Output(t, filepath.Join(dir, "plain", "program")); got != want {
			t.Errorf("the rewritten program prints %q, want %q", got, want)
		}
	})
}

func TestReportOfOneFileNamesWhereTheTimeIs(t *testing.T) {
	t.Parallel()
	folder, page := buildReportedFolder(t), filepath.Join(t.TempDir(), "page.html")
	recorded := &gpprof.Profile{SampleType: []*gpprof.ValueType{{Type: "samples", Unit: "count"}}}
	record := func(name, function string, samples int64) {
		path, id := filepath.Join(folder, name), uint64(len(recorded.Sample)+1)
		text, base := textMapping(t, path, path), id<<32
		symbol, _ := openImage(t, path).definition(function)
		start := base + text.Start
		mapping := &gpprof.Mapping{ID: id, File: path, Start: start, Limit: start + text.Size, Offset: text.Offset}
		location := []*gpprof.Location{{ID: id, Mapping: mapping, Address: base + symbol.Value}}
		recorded.Mapping = append(recorded.Mapping, mapping)
		recorded.Location = append(recorded.Location, location...)
		recorded.Sample = append(recorded.Sample, &gpprof.Sample{Location: location, Value: []int64{samples}})
	}
	record("program", "own", 2000)
	record(awkwardLibrary, "first", 7000)
	record("libsecond.so", "second", 1000)
	temper(t, nil, "report", filepath.Join(folder, "program"), "--profile", pprofFile(t, recorded), "-o", page)
	openReport(startBrowser(t), t, page).want("#elsewhere",
		`^Most of the time is not spent in this file\. Much of it is in `+regexp.QuoteMeta(awkwardLibraryShown)+`\. `)
}
