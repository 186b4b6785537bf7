package boltcli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func parse(t *testing.T, line string) *Command {
	t.Helper()
	c, err := Parse(Bolt, strings.Fields(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return c
}

func TestSpellings(t *testing.T) {
	for _, test := range []struct {
		flag, want string
		lines      []string
	}{
		{"data", "a=b", []string{"-data a=b", "--data a=b", "-data=a=b", "--data=a=b", "-b a=b", "-data x -b a=b"}},
		{"data", "-x", []string{"-data -x"}},
		{"lite", "1", []string{"-lite", "--lite", "-lite=", "-lite=1", "-lite=True", "-lite 1", "-lite=0 -lite"}},
		{"lite", "0", []string{"-lite=0", "-lite=false", "-lite 0", "-lite -lite=FALSE"}},
		{"split-functions", "1", []string{"-split-functions", "-split-functions=2", "-split-functions 3"}},
		{"icf", "1", []string{"-icf", "-icf=1", "-icf 1"}},
		{"icf", "safe", []string{"-icf=safe", "-icf safe"}},
		{"basic-events", "1", []string{"-nl", "-ba"}},
		{"bolt-seed", "16", []string{"-bolt-seed=16", "-bolt-seed 0x10"}},
		{"call-scale", "-0.5", []string{"-call-scale=-.5", "-call-scale -5e-1"}},
		{"skip-funcs", "a,b/1,c", []string{"-skip-funcs=a,b/1,c", "-skip-funcs a --skip-funcs=b/1,c"}},
	} {
		for _, line := range test.lines {
			if c := parse(t, line+" prog -o out"); c.text(test.flag) != test.want || c.inputs[0] != "prog" {
				t.Errorf("%s: -%s is %q and the input %s", line, test.flag, c.text(test.flag), c.inputs[0])
			}
		}
	}
}

func TestProgramsWithOddNames(t *testing.T) {
	for line, want := range map[string]string{
		"-instrument true -o out": "true",
		"-o out -icf all":         "all",
		"-o out -- -prog":         "-prog",
		"@prog -o out":            "@prog",
	} {
		if got := parse(t, line).inputs[0]; got != want {
			t.Errorf("%s: the program is %s", line, got)
		}
	}
}

func TestWrongUsage(t *testing.T) {
	for line, want := range map[string]string{
		"prog -o out -frobnicate":                      "unknown flag -frobnicate",
		"prog -o out ---lite":                          "unknown flag --lite, which is much like -lite",
		"prog -o out -lite=yes":                        `-lite: "yes" is neither 0 nor 1`,
		"prog -o out -split-functions=4":               `"4" is neither`,
		"prog -o out -inline-limit=x":                  `"x" is not a whole number`,
		"prog -o out -reorder-blocks=best":             `"best" is not one of none, reverse`,
		"prog -o out -peepholes=all,some":              `"some" is not one of`,
		"prog -o out -data":                            "-data needs a value",
		"prog -o out -pid=7":                           "-pid=7 cannot be honoured",
		"prog -o out -stale-threshold=101":             "percentage",
		"prog -o out -w saved":                         "need a profile",
		"prog -o out -b x -w y -instrument":            "cannot go with -instrument",
		"prog -o out -aggregate-only":                  "no recording is named",
		"prog -o out -aggregate-only -p x -instrument": "cannot go with converting",
		"prog":              "no output file",
		"-o out":            "no program",
		"prog other -o out": "there are 2: prog, other",
	} {
		if _, err := Parse(Bolt, strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
	if _, err := Parse(MergeFdata, []string{"a.fdata", "-lite"}); err == nil {
		t.Error("merge-fdata takes a flag of llvm-bolt")
	}
}

func TestOneWarningForWhatIsLacking(t *testing.T) {
	for line, want := range map[string]string{
		"-icf=none -hugify=0 -peepholes=none -insert-retpolines=0 -pid=0 -split-strategy=profile2 -icf=0 -lite=0": "",

		"-frame-opt all -hugify -lite --hugify -reorder-functions=random": "-frame-opt=all -hugify " +
			"-reorder-functions=random",

		"-split-functions=0 -peepholes=none -peepholes=all": "-split-functions=0 -peepholes=all",
		"-bolt-id=none": "-bolt-id=none",
	} {
		got := strings.Join(parse(t, "prog -o out "+line).lackingWarning(), "\n")
		got = strings.TrimPrefix(got, "ignoring what Temper lacks: ")
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestEveryOrderIsOneOfTempers(t *testing.T) {
	for _, name := range []string{"reorder-blocks", "reorder-functions"} {
		for _, choice := range parse(t, "prog -o out -"+name+"=none").find(name).choices {
			opts := parse(t, "prog -o out -data x -"+name+"="+choice).options()
			if err := opts.Validate(); err != nil {
				t.Errorf("-%s=%s: %v", name, choice, err)
			}
		}
	}
}

func TestResponseFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"outer": "'my prog'\r\n@inner",
		"inner": `-o a\ b -data="it's"`,
		"loop":  "@loop",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := parse(t, "@outer")
	got := []string{c.inputs[0], c.text("o"), c.text("data")}
	if !slices.Equal(got, []string{"my prog", "a b", "it's"}) {
		t.Errorf("got %q", got)
	}
	if _, err := Parse(Bolt, []string{"@loop"}); err == nil || !strings.Contains(err.Error(), "includes itself") {
		t.Errorf("got %v", err)
	}
}

func TestEmptyArgumentIsNoProgram(t *testing.T) {
	c, err := Parse(Bolt, []string{"", "prog", "-o", "out", "-bolt-id", "", "-split-functions", ""})
	if err != nil || !slices.Equal(c.inputs, []string{"prog"}) || !c.on("split-functions") {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestListsReadTheSameHoweverTheyWereSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for form, save := range map[string]func(string) string{
		"byte order mark": func(text string) string { return "\ufeff" + text },
		"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
		"CR":              strings.NewReplacer("\n", "\r").Replace,
		"stray spaces":    strings.NewReplacer("\\\n", "\\\n", "\n", " \t\n\n ").Replace,
		"joined files":    strings.NewReplacer("\n", "\n\ufeff").Replace,
		"UTF-16":          utf16,
	} {
		for name, content := range map[string]string{"names": "f\nmain.g[a b]\n",
			"words": "prog \\\n-o out\n-funcs-file names\n"} {
			if err := os.WriteFile(name, []byte(save(content)), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		allow, err := parse(t, "@words").allowedFunctions()
		if err != nil || !allow([]string{"f"}) || !allow([]string{"main.g[a b]"}) || allow([]string{"h"}) {
			t.Errorf("%s: the names are misread: %v", form, err)
		}
	}
}

func TestToolNames(t *testing.T) {
	for name, want := range map[string]Tool{
		"llvm-bolt": Bolt, "llvm-bolt-22": Bolt, "perf2bolt-19.1": Perf2Bolt, "merge-fdata": MergeFdata,
		"temper": "", "llvm-bolt-heatmap": "", "my-llvm-bolt": "",
	} {
		if got, ok := ToolNamed(name); got != want || ok != (want != "") {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestNamesThatAreNoPatternsOfThemselves(t *testing.T) {
	allow, err := parse(t, "prog -o out -funcs=main.(*T).f,g/.*").allowedFunctions()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"main.(*T).f": true, "g/a.c/1": true, "big/1": false} {
		if allow([]string{"alias", name}) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestThreadFlagsSetTheWorkers(t *testing.T) {
	for flags, want := range map[string]int{"": 0, "-thread-count=1": 1, "-thread-count=8 -no-threads": 1} {
		if got := parse(t, "prog -o out "+flags).options().Workers; got != want {
			t.Errorf("%q gives %d workers, want %d", flags, got, want)
		}
	}
}
