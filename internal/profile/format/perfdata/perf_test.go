package perfdata_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/testkit/perftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// public returns one of the recordings that other projects publish, which are not part of this repository.
func public(t *testing.T, name string) []byte {
	t.Helper()
	const folder = "../../../../../shared/profiles"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the public recordings are not in ../shared/profiles")
	}
	content, err := os.ReadFile(filepath.Join(folder, name))
	if err == nil && strings.HasSuffix(name, ".gz") {
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(content)); err == nil {
			content, err = io.ReadAll(r)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func script(t *testing.T, file []byte, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "perf.data")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	args = append([]string{"script", "--hide-call-graph", "--no-itrace", "-i", path}, args...)
	return testenv.Output(t, testenv.Need(t, "perf"), args...)
}

// agreeWithPerf compares the totals, and the samples of the events that measure time in each user-space file.
func agreeWithPerf(t *testing.T, file []byte, r *profile.Recording) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(script(t, file, "-F", "misc,event,ip,dso")), "\n")
	if uint64(len(lines)) != r.Samples {
		t.Errorf("got %d samples, perf has %d", r.Samples, len(lines))
	}
	if r.Branches > 0 {
		if perfs := len(strings.Fields(script(t, file, "-F", "brstack"))); uint64(perfs) != r.Branches {
			t.Errorf("got %d branches, perf has %d", r.Branches, perfs)
		}
	}
	timeEvent := regexp.MustCompile(` (cpu_core/)?(cycles|instructions|cpu-clock|rc4|br_inst)`)
	anyTime := slices.ContainsFunc(lines, timeEvent.MatchString)
	isUserFile := regexp.MustCompile(`^/([^/t]|tmp/[^p])`).MatchString // perf calls anonymous code /tmp/perf-PID.map
	ours, perfs := map[string]uint64{}, map[string]uint64{}
	// A precise sample may have a user's address though the kernel was entered meanwhile, and perf cannot place it.
	skidded, unplaced := regexp.MustCompile(`^ *K .* 7f\w{10} \(\[unknown`), uint64(0)
	for _, line := range lines {
		if skidded.MatchString(line) && timeEvent.MatchString(line) {
			unplaced++
		}
		_, path, _ := strings.Cut(strings.TrimSuffix(line, ")"), "(")
		if isUserFile(path) && !strings.HasSuffix(path, ".ko") && (!anyTime || timeEvent.MatchString(line)) {
			perfs[path]++
		}
	}
	for _, m := range r.Modules {
		if isUserFile(m.Path) && !strings.HasSuffix(m.Path, ".ko") && len(m.Samples) > 0 {
			ours[m.Path] += sum(m.Samples)
		}
	}
	if !maps.EqualFunc(ours, perfs, func(a, b uint64) bool { return a >= b }) || sum(ours) != sum(perfs)+unplaced {
		t.Errorf("got samples in %v, perf has %v", ours, perfs)
	}
}

func TestPublicRecordings(t *testing.T) {
	if testing.Short() {
		t.Skip("runs perf many times")
	}
	for name, totals := range map[string][2]uint64{
		"quipper/perf.data.branch-4.14":                        {13, 416},
		"quipper/perf.data.branch_stack_hw_index":              {5, 116},
		"quipper/perf.data.branch_stack_spec":                  {8, 128},
		"quipper/perf.data.ctx_switch_namespaces-4.14":         {2},
		"quipper/perf.data.group_desc-4.14":                    {13},
		"quipper/perf.data.hybrid_topology":                    {7},
		"quipper/perf.data.i686-3.4":                           {703},
		"quipper/perf.data.lost_samples-4.4":                   {191},
		"quipper/perf.data.piped.header_features_aligned-6.12": {9},
		"quipper/perf.data.piped.lost_samples-4.4":             {191},
		"quipper/perf.data.piped.no_attr_ids-4.14":             {7},
		"quipper/perf.data.raw_callgraph_branch-3.4":           {513, 8208},
		"quipper/perf.data.remmap-3.2":                         {198},
		"quipper/perf.data.singleprocess-3.8":                  {13},
		"autofdo/propeller_sample_1.perfdata1.gz":              {3740, 119424},
		"autofdo/ro_sample.perf":                               {13},
		"autofdo/test.lbr.gz":                                  {9232, 147712},
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			file := public(t, name)
			r := read(t, file)
			if got := [2]uint64{r.Samples, r.Branches}; got != totals {
				t.Errorf("got %d samples and branches, want %d", got, totals)
			}
			agreeWithPerf(t, file, r)
		})
	}
}

// The program is not published, so the two functions' offsets come from the branches themselves.
func TestSameEdgesAsPerf2boltOnHardwareRecords(t *testing.T) {
	m := read(t, public(t, "autofdo/propeller_sample_1.perfdata1.gz")).Modules[0]
	if id := fmt.Sprintf("%x", m.BuildID); !strings.HasPrefix(id, "572ac72487ae1966") || sum(m.Branches) != 119419 {
		t.Fatalf("got %d branches in build %s", sum(m.Branches), id)
	}
	starts := map[string]profile.Place{}
	for pair, count := range m.Branches {
		if count == 15930 {
			starts["main"], starts["compute_flag"] = pair.From-0x47, pair.To
		}
	}
	// This processor at times repeats its latest entry. Only the code can show that the run between the two is
	// false, and perf2bolt drops it for passing over a jump.
	for _, jump := range []profile.Place{starts["compute_flag"] + 0x24, starts["main"] + 0x62, starts["main"] + 0x106} {
		maps.DeleteFunc(m.Runs, func(run profile.Pair, _ uint64) bool { return run.From <= jump && jump < run.To })
	}
	for line := range strings.Lines(string(public(t, "autofdo/propeller_sample_1.made-by-perf2bolt22.fdata"))) {
		var from, to string
		var edge profile.Pair
		var mispredicted, count uint64
		_, err := fmt.Sscanf(line, "1 %s %x 1 %s %x %d %d", &from, &edge.From, &to, &edge.To, &mispredicted, &count)
		if err != nil {
			t.Fatal(err)
		}
		edge = profile.Pair{From: edge.From + starts[from], To: edge.To + starts[to]}
		if got := m.Branches[edge] + fallThroughs(m, edge); got != count {
			t.Errorf("got %d for %s", got, line)
		}
	}
}

func fallThroughs(m *profile.Module, edge profile.Pair) (total uint64) {
	for run, count := range m.Runs {
		if m.Branches[edge] == 0 && run.From <= edge.From && edge.To <= run.To {
			total += count
		}
	}
	return total
}

func TestRecordingsOfThisPerf(t *testing.T) {
	if testing.Short() {
		t.Skip("runs perf many times")
	}
	perf := testenv.Need(t, "perf")
	perftest.NeedSampling(t)
	const work = `spin() { i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; }; ` +
		`spin & head -c 10000000 /dev/zero | cksum >/dev/null; wait`
	for _, flags := range []string{
		"-e cpu-clock:u",
		"-e cpu-clock:u -z -m 16 -g",
		"-e cpu-clock:u --call-graph dwarf -z -F 2000",
		"-e cpu-clock:u --buildid-mmap -d",
		"-e cpu-clock:u -e page-faults/period=1,call-graph=fp/u",
		"-e {cpu-clock:u,page-faults:u}:S",
		"-e cpu-clock:u -o -",
		"-e cpu-clock:u -z -o -",
	} {
		t.Run(flags, func(t *testing.T) {
			args := strings.Fields("record --no-buildid-cache --no-bpf-event -F 10000 -o perf.data " + flags)
			cmd := exec.Command(perf, append(args, "sh", "-c", work)...)
			cmd.Dir = t.TempDir()
			file := []byte(testenv.OutputOf(t, cmd))
			if len(file) == 0 {
				file, _ = os.ReadFile(filepath.Join(cmd.Dir, "perf.data"))
			}
			r := read(t, file)
			agreeWithPerf(t, file, r)
			hasID := func(m *profile.Module) bool { return len(m.BuildID) > 0 }
			isPipeOrCompressed := strings.HasSuffix(flags, "-") || strings.Contains(flags, "-z")
			if !isPipeOrCompressed && !slices.ContainsFunc(r.Modules, hasID) {
				t.Error("no module has a build id")
			}
		})
	}
}
