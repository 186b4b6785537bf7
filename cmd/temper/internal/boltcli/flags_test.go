package boltcli

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestEveryFlagOfTheRealToolsIsKnown(t *testing.T) {
	flagLine, choiceLine := regexp.MustCompile(`^  --?([\w-]+)([= ]<(\w+))?`), regexp.MustCompile(`^    =([\w+-]+)`)
	for _, tool := range []Tool{Bolt, Perf2Bolt, MergeFdata} {
		t.Run(string(tool), func(t *testing.T) {
			var name string
			var tried int
			try := func(words ...string) {
				tried++
				if a, err := parseArguments(flagsOf(tool), append(words, "input")); err != nil || len(a.inputs) != 1 {
					t.Errorf("%s: the inputs are %q: %v", words, a.inputs, err)
				}
			}
			for line := range strings.Lines(testenv.Output(t, testenv.Need(t, string(tool)+"-22"), "--help-hidden")) {
				if choice := choiceLine.FindStringSubmatch(line); choice != nil {
					try(name + "=" + choice[1])
				}
				match := flagLine.FindStringSubmatch(line)
				if match == nil {
					continue
				}
				name = "-" + match[1]
				switch {
				case match[3] == "value": // its choices follow
				case strings.Contains(strings.ToLower(line), "alias for"): // whose value the help does not show
					_, err := parseArguments(flagsOf(tool), []string{name})
					if err != nil && strings.Contains(err.Error(), "unknown") {
						t.Error(err)
					}
				case match[3] == "":
					try(name)
				case match[3] == "uint", match[3] == "ulong":
					try(name, "7")
				default:
					try(name, "word")
				}
			}
			if tried < 10 {
				t.Errorf("only %d flags were found in the help", tried)
			}
		})
	}
}

// The help leaves out the flags that are declared as really hidden, and those of other tools, which all are taken.
func TestEveryFlagOfTheTableIsOneOfTheRealTool(t *testing.T) {
	dropped := []string{"align-macro-fusion", "autofdo", "deterministic-debuginfo", "use-event-pc", "write-dwp"}
	var words []string
	for _, g := range flagsOf(Bolt) {
		for _, f := range g.flags {
			value := map[form]string{boolean: "0", number: "7", decimal: "-1"}[f.form]
			for _, name := range f.names {
				if !slices.Contains(dropped, name) && f.names[0] != "help" && name != "version" {
					words = append(words, "-"+name+"="+value)
				}
			}
		}
	}
	said, _ := exec.Command(testenv.Need(t, "llvm-bolt-22"), append(words, "-control")...).CombinedOutput()
	unknown := regexp.MustCompile(`Unknown command line argument '([^']*)`).FindAllStringSubmatch(string(said), -1)
	if len(unknown) != 1 || unknown[0][1] != "-control" {
		t.Errorf("got %q", unknown)
	}
}

func TestFlagsThatNoHelpListsAreKnown(t *testing.T) {
	parse(t, `prog -o out -cmov-conversion -cmov-conversion-bias-threshold=-1 -three-way-branch -loop-inversion-opt=0
		-experimental-shrink-wrapping -icf-dfs -inline-ignore-cfi -call-scale=0.95 -tail-duplication-minimum-offset=32
		-stale-matching-cost-block-inc=100 -profile-density-threshold=60 -ext-tsp-max-chain-size=4096 -time-icf`)
}

func TestNoFlagStandsTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, g := range flagsOf(Bolt) {
		for _, name := range g.spellings() {
			if seen[name] {
				t.Error(name)
			}
			seen[name] = true
		}
	}
}

func TestTheDocsHaveTheTable(t *testing.T) {
	want := "| Flags | Here | Notes |\n|---|---|---|\n"
	for _, tool := range []Tool{Bolt, MergeFdata} {
		for _, g := range flagsOf(tool) {
			names := g.spellings()
			for i, name := range names {
				if strings.HasPrefix(name, "-print-") {
					names[i] = "-print-*"
				}
			}
			label := map[Tool]string{MergeFdata: "Of merge-fdata: "}[tool]
			spellings := strings.Join(slices.Compact(names), "` `")
			want += fmt.Sprintf("| %s`%s` | %s | %s |\n", label, spellings, g.effect, g.note)
		}
	}
	page, err := os.ReadFile("../../../../docs/bolt.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(string(page), "\n\n"+want) {
		t.Errorf("docs/bolt.md must end with:\n%s", want)
	}
}
