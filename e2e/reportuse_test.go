package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// In this program, the function with the shortest name is not the hottest of those that have it in theirs.
const shapesSource = `
#include <cstdio>
#define APART __attribute__((noipa))
volatile long sink;
namespace shapes {
template <class T> struct Grid {
	APART T area(T n) const { T sum = 0; for (T i = 0; i < n; i++) if (i % 3) sum += i; else sink++; return sum; }
	APART T area_twice(T n) const { T sum = 0; for (T i = 0; i < 9 * n; i++) if (i % 5) sum += sink; return sum; }
	APART bool operator<(const Grid &) const { return sink & 1; }
};
}
extern "C" APART long rare(long n) { return n * sink; }
extern "C" APART long step(long n) {
	switch (n % 6) {
	case 0: sink += 3; break;
	case 1: sink ^= 5; break;
	case 2: sink -= 7; break;
	case 3: sink |= 9; break;
	case 4: sink &= 11; break;
	case 5: sink *= rare(n); break;
	}
	if (n < 0) std::printf("%ld is negative\n", n);
	return sink;
}
extern "C" APART long step_more(long n) { for (long i = 0; i < 50; i++) if (i & n) sink++; return sink; }
extern "C" APART long tiny(long n) { __asm__("add $1, %0" : "+r"(n)); return n; }
int main() {
	shapes::Grid<long> wide;
	shapes::Grid<int> narrow;
	long sum = 0;
	for (int i = 0; i < 1000; i++) {
		sum += wide.area(20) + narrow.area(10) + wide.area_twice(20) + (wide < wide) + step(i) + step_more(i) + tiny(i);
	}
	std::printf("%ld\n", sum + EXTRA);
}`

func buildShapes(t *testing.T, extra string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shapes")
	must(t, os.WriteFile(path+".cc", []byte(shapesSource), 0o644))
	testenv.Output(t, testenv.Need(t, "g++"), "-O1", "-DEXTRA="+extra, path+".cc", "-o", path)
	return path
}

// loseIncrements halves the greatest counter of a counts file, as threads that race might.
func loseIncrements(t *testing.T, path string) {
	t.Helper()
	const offsetOfCounters, numberOfCounters = 40, 48
	file, err := os.ReadFile(path)
	must(t, err)
	word := binary.LittleEndian.Uint64
	counters := file[word(file[offsetOfCounters:]):][:8*word(file[numberOfCounters:])]
	greatest := counters
	for counter := range slices.Chunk(counters, 8) {
		if word(counter) > word(greatest) {
			greatest = counter
		}
	}
	binary.LittleEndian.PutUint64(greatest, word(greatest)/2)
	must(t, os.WriteFile(path, file, 0o644))
}

func TestReportAsItIsUsed(t *testing.T) {
	t.Parallel()
	browser, program, dir := startBrowser(t), buildShapes(t, "0"), t.TempDir()
	page, counts, output := filepath.Join(dir, "page.html"), filepath.Join(dir, "counts"), filepath.Join(dir, "fast")
	temper(t, nil, "instrument", program, "-o", filepath.Join(dir, "counting"), "--counts", counts)
	want := testenv.Output(t, filepath.Join(dir, "counting"))
	temper(t, nil, "optimize", program, "--profile", counts, "--cold-blocks", "leave", "-o", output, "--report", page)
	if got := testenv.Output(t, output); got != want {
		t.Errorf("the optimized program prints %q, want %q", got, want)
	}
	addressOf := func(name string) uint64 {
		symbol, _ := openImage(t, program).definition(name)
		return symbol.Value
	}
	step := addressOf("step")

	// One tab serves all, since a new one costs more than most of these checks.
	t.Run("counts", func(t *testing.T) {
		tab := openReport(browser, t, page)
		checkReportHistory(tab)
		checkReportLinks(tab, step)
		checkReportCppNames(tab)
		checkBlocksWithoutCode(tab)
		checkReportSearch(tab, step)
		checkHeatMapClicks(tab)
	})

	reportOn := func(t *testing.T, args ...string) reportTab {
		t.Helper()
		temper(t, nil, append([]string{"report", "-o", page}, args...)...)
		return openReport(browser, t, page)
	}
	t.Run("no profile", func(t *testing.T) {
		tab := reportOn(t, program, "--all")
		tab.wantOnFirstScreen("#verdict", `^There is no profile\.`)
		tab.want("#figures dt", `^Functions copied\nFile size$`)
		tab.want("nav a:not([hidden])", `^Functions\nCode$`)
		tab.choose("step", "step")
		tab.want("#outcome", `^Copied, but with no counts`)
		tab.want("#new .label", `^B0\n`)
		tab.wantNone("#functions tbody, #detail", `optimized|never ran|NaN|undefined`)
	})
	t.Run("another build", func(t *testing.T) {
		tab := reportOn(t, buildShapes(t, "sink"), "--profile", counts)
		tab.wantOnFirstScreen("#verdict", `^The profile is from another build\. Of it, >?[\d.]+% matched`)
		tab.wantNone("#module", `never ran|×\d`)
	})
	t.Run("few samples", func(t *testing.T) {
		samples, saved := filepath.Join(dir, "samples"), filepath.Join(dir, "saved")
		must(t, os.WriteFile(samples, fmt.Appendf(nil, "S %x 1\nS %x 5\n", step, addressOf("main")), 0o644))
		tab := reportOn(t, program, "--profile", samples, "--save-profile", saved)
		tab.wantOnFirstScreen("#verdict", `^The profile is thin\. About 17% `)
		tab.choose("rare", "rare")
		tab.want("#facts", `Its callers’ counts suggest ≈`)
		tab.want("#outcome", `no samples of its own\. .*More samples, or --train`)

		tab = reportOn(t, program, "--profile", saved)
		tab.want("#coverage .verdict", `^Not known$`)
		tab.wantNone("#module", `never ran|×\d`)
		reportOn(t, program, "--profile", saved, "--profile", counts).wantNone("#module", `never ran|×\d`)
	})
	t.Run("corrected counts", func(t *testing.T) {
		loseIncrements(t, counts)
		tab := reportOn(t, program, "--profile", counts)
		tab.want("#inference", `\d+ of \d+ counts inferred.*Corrected: [1-9].*The corrections add or remove [\d.]+%`)
		tab.awaitFunction("shapes::Grid::area_twice")
		tab.want("#graph .node:has(.changed)", `measured[\d,]+inferred[\d,]+`)
		tab.want("#graph .count .changed", `^[\d.]+K → [\d.]+K`)
		tab.want("#graph-note", `measured → inferred`)
	})
}

func checkReportHistory(tab reportTab) {
	const hottest = "shapes::Grid::area_twice"
	tab.press("#heat-before svg", kb.Enter)
	tab.awaitFocus("#name")
	opened := tab.texts("#name")[0]
	tab.do(chromedp.KeyEvent(kb.Escape))
	tab.awaitFocus("#heat-before svg")
	tab.choose("main", "main")
	tab.do(chromedp.KeyEvent(kb.Escape))
	tab.awaitFocus("#table td button")

	tab.run(`history.back()`)
	tab.awaitFunction(opened)
	tab.awaitFocus("#name")
	tab.run(`history.back()`)
	tab.awaitFocus("#heat-before svg")
	tab.awaitFunction(hottest)
	tab.run(`history.go(2)`)
	tab.awaitFunction("main")
}

func checkReportLinks(tab reportTab, step uint64) {
	follow := func(link string) { tab.run(fmt.Sprintf(`location.hash = %q`, link)) }
	follow(fmt.Sprintf("0X%08X", step+1))
	tab.awaitFunction("step")
	tab.want("#old .chosen .address", fmt.Sprintf(`^%x\n`, step))
	inCopy, _, _ := strings.Cut(tab.texts("#new .code")[1], " ")
	tab.press(`nav [data-section="quality"]`, kb.Enter)
	tab.awaitFocus("#quality")
	tab.await(fmt.Sprintf(`location.hash === '#%#x/quality'`, step+1))
	tab.want("#name", `^step$`)

	follow("0x1")
	tab.awaitNotice(`^No function in this report holds the address 0x1\.`)
	follow("nowhere")
	tab.awaitNotice(`no section or address “nowhere”`)
	follow(inCopy)
	tab.await(fmt.Sprintf(`document.querySelector('#new .linked .address')?.textContent === %q`, inCopy))
	tab.want("#name", `^step$`)
	tab.want("#notice:not([hidden])", `^$`)
}

func checkReportSearch(tab reportTab, step uint64) {
	for _, c := range []struct{ query, want string }{
		{"step", "step"},
		{"area", "shapes::Grid::area"},
		{fmt.Sprintf("%X", step+2), "step"},
		{"twice", "shapes::Grid::area_twice"},
	} {
		tab.search(c.query)
		tab.do(chromedp.KeyEvent(kb.Enter))
		tab.awaitFocus("#name")
		tab.awaitFunction(c.want)
	}
	tab.search("absent")
	tab.want("#no-match", `^No function matches “absent”\.`)
	tab.search("0x7f0000001234")
	tab.want("#no-match", `^No function in this report holds the address 0x7f0000001234\.`)
	tab.search("step")
	tab.want("#no-match", `^$`)
	tab.press("#uncopied", " ")
	tab.want("#no-match", `^Only copied functions match “step”\.`)
}

func checkReportCppNames(tab reportTab) {
	tab.search("area")
	tab.want("#table td.name", `^shapes::Grid::area  shapes::Grid<long>::area\(long\) const\n`+
		`shapes::Grid::area  shapes::Grid<int>::area\(int\) const\nshapes::Grid::area_twice `)
	tab.choose("_ZNK6shapes4GridIiE4areaEi", "shapes::Grid::area")
	tab.want("#signature, #symbol", `^shapes::Grid<int>::area\(int\) const\n_ZNK6shapes4GridIiE4areaEi$`)
	tab.choose("operator<", "shapes::Grid::operator<")
	tab.choose("main", "main")
	tab.want("#old .code", `callq +shapes::Grid::area_twice\n`)
}

// The pointer of a dense screen stands between whole pixels. Here it is just inside the left edge of each square.
func checkHeatMapClicks(tab reportTab) {
	tab.do(chromedp.EmulateViewport(1397, 900, chromedp.EmulateScale(2)))
	const picture = `document.querySelector('#heat-before svg')`
	opened := map[string]bool{}
	for column := range 24 {
		var x, y float64
		_, err := fmt.Sscan(inPage[string](tab, fmt.Sprintf(`(() => {
			scrollTo(0, 0);
			const box = %[1]s.getBoundingClientRect(), side = box.width / %[1]s.viewBox.baseVal.width;
			return (box.left + %[2]d * side + 0.05) + ' ' + (box.top + side / 2);
		})()`, picture, column)), &x, &y)
		must(tab.T, err)
		tab.do(chromedp.MouseEvent("mouseMoved", x, y))
		pointed := tab.texts("#heat-before .readout")[0]
		_, name, ran := strings.Cut(pointed, "most of it in ")
		if !ran || opened[name] {
			continue
		}
		opened[name] = true
		tab.do(chromedp.MouseClickXY(x, y))
		tab.awaitFocus("#name")
		tab.want("#name", `^\Q`+name+`\E$`)
		tab.run(`document.activeElement.blur()`)
	}
	if len(opened) < 3 {
		tab.Errorf("the squares name only %v", opened)
	}
}

func checkBlocksWithoutCode(tab reportTab) {
	click := func(selector, text string) {
		tab.Helper()
		tab.run(fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q))
			.dispatchEvent(new MouseEvent('click', {bubbles: true}))`, selector, text))
	}
	const remarks = ".remark:not([hidden])"
	tab.choose("step", "step")
	click("#graph .node", "jump table")
	tab.want(remarks, `^B\d+ stands for a jump table.*\nB\d+ stands for a jump table`)
	click("#old .code", "printf")
	tab.want(remarks, `^B\d+ was left behind\. If it is reached, it runs in the original\.$`)
	click("#graph .node", "entry")
	tab.want(remarks, `^$`)

	tab.choose("main", "main")
	click("#new .label", "B0 of tiny")
	tab.want("#panes .label.chosen", `^B0 of tiny[^\n]*$`)
	tab.want(remarks, `^This is B0 of tiny, which Temper inlined here\.`)
}
