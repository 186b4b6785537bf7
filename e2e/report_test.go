package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A symbol, and how the page must show it.
const (
	awkwardName  = "</script><img src=x onerror=alert(1)><!--&amp;{{.}}\xff\u202e\n"
	awkwardShown = `</script><img src=x onerror=alert(1)><!--&amp;{{.}}\xff\u202e\n`
)

const reportedSource = `
#define APART __attribute__((noipa))
#define TEN(x) x x x x x x x x x x
volatile long sink;
APART void awkward(void) { sink += __builtin_return_address(0) != 0; } // which keeps it from being inlined
APART long inlined(long n) { __asm__("add $0, %0" : "+r"(n)); return n; }
APART void unwanted(void) { sink--; }
APART __attribute__((patchable_function_entry(5))) void patchable(void) { sink += 2; }
APART void collatz(long n) __asm__("_ZN5maths7collatzIlEEvT_");
void collatz(long n) { while (n > 1) if (n % 2) { n = 3 * n + 1; awkward(); } else { n = inlined(n / 2); } }
APART void huge(long n) { TEN(TEN(TEN(if (sink & n) sink++; if (sink & 8) sink--;))) }
__asm__(".text; .type bare, @function; bare: nop; nop; ret; .size bare, 3");
void bare(void);
int main(void) {
	for (int i = 1; i < 1000; i++) { collatz(i); patchable(); unwanted(); bare(); }
	huge(5);
	__builtin_printf("%ld\n", sink);
}`

// buildReported returns a program whose path and one of whose symbols look like markup.
func buildReported(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "<", "script><b>\xfe")
	must(t, os.Mkdir(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path+".c", []byte(reportedSource), 0o644))
	testenv.Output(t, testenv.Need(t, "gcc"), "-O1", path+".c", "-o", path)
	testenv.Output(t, testenv.Need(t, "objcopy"), "--redefine-sym", "awkward="+awkwardName, path)
	return path
}

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testenv.Need(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true),
		chromedp.DisableGPU)
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	must(t, chromedp.Do(browser))
	return browser
}

// A reportTab has a report open. Its test fails if the page asks for anything from outside, or logs an error.
type reportTab struct {
	*testing.T
	ctx context.Context
}

func openReport(browser context.Context, t *testing.T, path string) reportTab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, hangLimit)
	t.Cleanup(cancel)
	tab, address := reportTab{t, ctx}, (&url.URL{Scheme: "file", Path: path}).String()
	requests, messages := chromedp.Events(ctx, network.RequestWillBeSent), chromedp.Console(ctx)
	tab.do(chromedp.EmulateViewport(1400, 900), chromedp.Navigate(address))
	t.Cleanup(func() {
		// Events come in order, so a last one of each kind shows that all the others are in.
		const last = "about:blank"
		tab.do(chromedp.Evaluate[chromedp.Void](`console.log('`+last+`')`), chromedp.Navigate("data:,"+last))
		for message, err := range messages {
			must(t, err)
			if message.Text == last {
				break
			}
			t.Errorf("the page logged: %s", message)
		}
		var asked []string
		for event, err := range requests {
			must(t, err)
			if event.Request.URL == "data:,"+last {
				break
			}
			if !strings.HasPrefix(event.Request.URL, "blob:") && event.Request.URL != "data:," {
				asked = append(asked, event.Request.URL)
			}
		}
		if !slices.Equal(asked, []string{address}) {
			t.Errorf("the page asked for %q, want only itself", asked)
		}
	})
	tab.await(`'ready' in document.body.dataset`)
	return tab
}

func (tab reportTab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.Helper()
	must(tab.T, chromedp.Do(tab.ctx, steps...))
}

func (tab reportTab) await(condition string) {
	tab.Helper()
	if err := chromedp.Do(tab.ctx, chromedp.Poll[chromedp.Void](condition)); err != nil {
		tab.Fatalf("%s: %v", condition, err)
	}
}

func inPage[T string | int | []string](tab reportTab, expression string) T {
	tab.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](expression))
	must(tab.T, err)
	return value
}

func (tab reportTab) texts(selector string) []string {
	tab.Helper()
	return inPage[[]string](tab, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector))
}

// want checks the texts of the elements that a selector finds, each on a line.
func (tab reportTab) want(selector, pattern string) {
	tab.Helper()
	if got := strings.Join(tab.texts(selector), "\n"); !regexp.MustCompile(pattern).MatchString(got) {
		tab.Errorf("%s does not match %s:\n%s", selector, pattern, got)
	}
}

func (tab reportTab) wantNone(selector, pattern string) {
	tab.Helper()
	if found := regexp.MustCompile(pattern).FindString(strings.Join(tab.texts(selector), "\n")); found != "" {
		tab.Errorf("%s has %q", selector, found)
	}
}

func (tab reportTab) wantOnFirstScreen(selector, pattern string) {
	tab.Helper()
	tab.want(selector, pattern)
	tab.await(fmt.Sprintf(`scrollY === 0 && document.querySelector(%q).getBoundingClientRect().bottom < 600`, selector))
}

// wantWithin checks that some parts of an element can be seen without scrolling it sideways.
func (tab reportTab) wantWithin(container, parts string) {
	tab.Helper()
	tab.await(fmt.Sprintf(`(() => {
		const container = document.querySelector(%q), {left, right} = container.getBoundingClientRect();
		const boxes = [...container.querySelectorAll(%q)].map(e => e.getBoundingClientRect());
		return boxes.length > 0 && boxes.every(box => box.width > 0 && box.left >= left && box.right <= right);
	})()`, container, parts))
}

// awaitFocus waits until an element has the focus and is in the window.
func (tab reportTab) awaitFocus(selector string) {
	tab.Helper()
	tab.await(fmt.Sprintf(`(() => {
		const {top, bottom} = document.activeElement.getBoundingClientRect();
		return document.activeElement.matches(%q) && bottom > 0 && top < innerHeight;
	})()`, selector))
}

// awaitFunction waits for a function and its graph.
func (tab reportTab) awaitFunction(name string) {
	tab.Helper()
	const isShown = `document.getElementById('name').textContent === %q && !document.querySelector('[aria-busy]')`
	tab.await(fmt.Sprintf(isShown, name))
}

// search enters a query all at once, which is much faster than key by key.
func (tab reportTab) search(query string) {
	tab.Helper()
	tab.run(fmt.Sprintf(`document.getElementById('search').select(); document.getElementById('search').focus();
		document.execCommand('insertText', false, %q)`, query))
}

func (tab reportTab) press(selector, keys string) {
	tab.Helper()
	tab.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// choose finds a function by keyboard, and waits for its graph.
func (tab reportTab) choose(query, name string) {
	tab.Helper()
	tab.search(query)
	tab.do(chromedp.KeyEvent(kb.ArrowDown + kb.Enter))
	tab.awaitFunction(name)
	tab.awaitFocus("#name")
}

func TestReportInBrowser(t *testing.T) {
	t.Parallel()
	browser, program, dir := startBrowser(t), buildReported(t), t.TempDir()
	page, output, counts := filepath.Join(dir, "page.html"), filepath.Join(dir, "fast"), filepath.Join(dir, "<i>counts")
	temper(t, nil, "report", program, "--train", "{}", "--save-profile", counts, "-o", page)
	var summary struct {
		Taken struct{ Before, After int } `json:"taken_branches"`
		Hot   struct{ Before, After int } `json:"hot_code_bytes"`
	}
	printed := temper(t, nil, "optimize", program, "--profile", counts, "--skip", "unwanted",
		"-o", output, "--report", page, "--json").stdout
	must(t, json.Unmarshal([]byte(printed), &summary))
	if got, want := testenv.Output(t, output), testenv.Output(t, program); got != want {
		t.Errorf("the optimized program prints %q, want %q", got, want)
	}

	for name, check := range map[string]func(tab reportTab){
		"overview": func(tab reportTab) {
			before, after := summary.Taken.Before/1000, summary.Taken.After/1000
			tab.want("#figures .card", fmt.Sprintf(`Taken branches.*%d\.?\d*K → %d\.?\d*K`, before, after))
			tab.want("#heat-before .region", `^Original code.*100% of execution$`)
			tab.want("#heat-after .region", `^Original code.*, 0\.\d+% of execution\n\.temper\.hot.*99\.\d%`)
			tab.wantOnFirstScreen("#verdict", `^The profile is good\..*optimized \d+ functions: each gets a copy`)
			tab.want("#heat-legend", `^never ran, or movednot counted`)
			tab.want("#quality .verdict", `Counts, not samples\nFrom this build\nNo count changed`)
			tab.want("#pages tbody tr", `Before\d+\nAfter\d+\nChange`)
			before, after = summary.Hot.Before/64, summary.Hot.After/64
			tab.want("#lines tbody tr", fmt.Sprintf(`^Before.*%d\nAfter.*%d\n`, before, after))
			tab.press("#heat-after svg:nth-of-type(2)", kb.ArrowRight+kb.ArrowLeft)
			tab.want("#heat-after .readout", `^0x\w+: [\d.]+%, most of it in maths::collatz$`)
		},
		"table": func(tab reportTab) {
			tab.want("#table tbody tr", `^maths::collatz  void maths::collatz<long>\(long\).*%999.* → .*optimized\n`)
			tab.press("#uncopied", " ")
			tab.want("#table tbody tr", `^unwanted.*%999.*ruled out by --only or --skip\n`+
				`bare–999––no unwind table\npatchable–999––patchable entry$`)
			tab.press("#table th button", kb.Enter)
			tab.want("#table td.name", `^bare\npatchable\nunwanted$`)
			tab.press("#table th button", kb.Enter)
			tab.want("#table td.name", `^unwanted\npatchable\nbare$`)
			tab.choose("patchable", "patchable")
			tab.want("#old .code", `nop\n(?s:.*)ret`)
			tab.want("#new", `^Not copied: patchable entry\.$`)
			tab.want("#facts", `Its callers’ counts suggest 999 calls\.$`)
			tab.want("#outcome", `^Not copied, so not optimized: patchable entry\. Its entry .*compile it without`)
		},
		"names stay text": func(tab reportTab) {
			tab.want("#sources", `</script><b>\\xfe, with the profile from .*<i>counts$`)
			tab.want("title", `^script><b>\\xfe – `)
			tab.want("#new .code", `callq +`+regexp.QuoteMeta(awkwardShown))
			tab.choose("onerror", awkwardShown)
			tab.want("#table td.name", `^`+regexp.QuoteMeta(awkwardShown)+`$`)
			if found := tab.texts("img, i, header b"); len(found) > 0 {
				tab.Errorf("a name became elements: %q", found)
			}
		},
		"new order is the file's": func(tab reportTab) {
			tab.choose("collatz", "maths::collatz")
			tab.want("#graph .node", `^B0 entrymeasured999inferred999\n`)
			listed := testenv.Output(tab, testenv.Need(tab, "objdump"), "--no-show-raw-insn",
				"-j", ".temper.hot", "--disassemble=_ZN5maths7collatzIlEEvT_", output)
			var want []string
			for _, match := range regexp.MustCompile(`(?m)^ +(\w+):\t(\w{2})`).FindAllStringSubmatch(listed, -1) {
				want = append(want, match[1]+` [ +~><](`+match[2]+`|nop).*`)
			}
			if len(want) < 10 {
				tab.Fatalf("objdump has too little:\n%s", listed)
			}
			tab.want("#new .code", "^"+strings.Join(want, "\n"))
			tab.want("#new .code", `(?m)^\w+ >push.*\n(?s:.*)^\w+  add +\$0x0`)
			tab.press("#old", strings.Repeat(kb.ArrowDown, 5))
			tab.want("#graph .chosen .title, #panes .label.chosen b", `^B4\nB4\nB4\nB4$`) // the new order repeats it
		},
		"thousands of blocks": func(tab reportTab) {
			tab.choose("huge", "huge")
			tab.want("#graph-note", `^40 of 4,\d{3} blocks`)
			if n := len(tab.texts("#panes *")); n > 3000 {
				tab.Errorf("the function takes %d elements", n)
			}
			tab.press("#old", kb.End)
			tab.await(`/ret/.test(document.getElementById('old').textContent)`)
			tab.do(chromedp.Evaluate[chromedp.Void](`[...document.querySelectorAll('#old .label')].pop().click()`))
			tab.await(`/^B\d{4}$/.test(document.querySelector('#graph .chosen .title')?.textContent)`)
		},
		"dark and narrow": func(tab reportTab) {
			colours := map[string]bool{}
			for _, scheme := range []string{"light", "dark"} {
				features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
				params := emulation.SetEmulatedMediaParams{Features: features}
				_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, params)
				must(tab.T, err)
				colours[inPage[string](tab, `getComputedStyle(document.body).backgroundColor`)] = true
			}
			if len(colours) != 2 {
				tab.Errorf("light and dark have the backgrounds %v", colours)
			}
			tab.do(chromedp.EmulateViewport(360, 700))
			if width := inPage[int](tab, `document.documentElement.scrollWidth`); width > 360 {
				tab.Errorf("the page is %d wide in a window of 360", width)
			}
			tab.wantWithin("#table", ".change")
		},
	} {
		t.Run(name, func(t *testing.T) { check(openReport(browser, t, page)) })
	}

	t.Run("samples", func(t *testing.T) {
		samples, image, text := filepath.Join(dir, "samples"), openImage(t, program), ""
		for name, n := range map[string]int{"_ZN5maths7collatzIlEEvT_": 900, "patchable": 60, "bare": 40} {
			symbol, _ := image.definition(name)
			text += fmt.Sprintf("S %x %d\n", symbol.Value, n)
		}
		must(t, os.WriteFile(samples, []byte(text), 0o644))
		temper(t, nil, "report", program, "--profile", samples, "-o", page)
		tab := openReport(browser, t, page)
		tab.wantOnFirstScreen("#verdict", `^The profile is good\. It has 1,000 samples.*≈ are estimates`)
		tab.want("#coverage", `1,000 samples`)
		tab.want("#inference", `From their samples: 1 block\d`)
		tab.want("#table tbody tr", `(?m)^patchable[\d.]+%.*patchable entry$`)
		tab.want("#table tbody tr", `(?m)^bare[\d.]+%.*no unwind table$`)
		tab.choose("collatz", "maths::collatz")
		tab.want("#graph .node", `^B0 entrysamples900inferred≈[\d.]+M\n`)
		tab.want("#facts", `≈[\d.]+M calls\. Taken branches: ≈`)
		tab.want("#heat-legend", `^not sampled`)
		tab.wantNone("#module", `never ran|×\d`)
	})
}
