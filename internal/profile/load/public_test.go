package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// publicProfiles holds files that other projects' tools wrote, under their licences, so it is not in the repository.
const publicProfiles = "../../../../shared/profiles"

type totals struct {
	format            string
	samples, branches uint64
}

func TestPublicProfiles(t *testing.T) {
	if testing.Short() {
		t.Skip("reads large files")
	}
	if _, err := os.Stat(publicProfiles); err != nil {
		t.Skipf("the public profiles are absent: %v", err)
	}
	// The totals are from perf script, from pprof, and from summing the texts with awk.
	for name, want := range map[string]totals{
		"autofdo/propeller_sample_1.made-by-perf2bolt22.fdata": {"fdata", 0, 143374},
		"autofdo/propeller_sample_1.perfdata1.gz":              {"perf.data", 3740, 119424},
		"autofdo/ro_sample.perf":                               {"perf.data", 13, 0},
		"autofdo/test.lbr.gz":                                  {"perf.data", 9232, 147712},
		"bolt-tests/bzip2.aarch64.fdata":                       {"yaml", 188341, 0},
		"bolt-tests/clang.fdata.zst":                           {"yaml", 0, 46170887},
		"bolt-tests/cond_tail_taken.fdata":                     {"fdata", 0, 109403},
		"bolt-tests/cond_tail_taken.made-by-bolt22.yaml":       {"yaml", 0, 85714},
		"bolt-tests/exception.gcc5.pie.fdata":                  {"fdata", 0, 5588},
		"bolt-tests/openssl.preagg.txt":                        {"pre-aggregated", 0, 375700265},
		"bolt-tests/python3.8.6.fdata":                         {"fdata", 0, 2455},
		"pprof/cppbench.cpu":                                   {"pprof", 712, 0},
		"pprof/go.crc32.cpu":                                   {"pprof", 211, 0},
		"pprof/gobench.cpu":                                    {"pprof", 305, 0},
		"pprof/large.cpu":                                      {"pprof", 24029, 0},
		"quipper/perf.data.branch-4.14":                        {"perf.data", 13, 416},
		"quipper/perf.data.branch_stack_hw_index":              {"perf.data", 5, 116},
		"quipper/perf.data.branch_stack_spec":                  {"perf.data", 8, 128},
		"quipper/perf.data.ctx_switch_namespaces-4.14":         {"perf.data", 2, 0},
		"quipper/perf.data.group_desc-4.14":                    {"perf.data", 13, 0},
		"quipper/perf.data.hybrid_topology":                    {"perf.data", 7, 0},
		"quipper/perf.data.i686-3.4":                           {"perf.data", 703, 0},
		"quipper/perf.data.lost_samples-4.4":                   {"perf.data", 191, 0},
		"quipper/perf.data.piped.header_features_aligned-6.12": {"perf.data", 9, 0},
		"quipper/perf.data.piped.lost_samples-4.4":             {"perf.data", 191, 0},
		"quipper/perf.data.piped.no_attr_ids-4.14":             {"perf.data", 7, 0},
		"quipper/perf.data.raw_callgraph_branch-3.4":           {"perf.data", 513, 8208},
		"quipper/perf.data.remmap-3.2":                         {"perf.data", 198, 0},
		"quipper/perf.data.singleprocess-3.8":                  {"perf.data", 13, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file, err := File(t.Context(), NewSource(filepath.Join(publicProfiles, name)))
			check(t, err)
			r := file.Parts[0].Recording
			if got := (totals{file.Format, r.Samples, r.Branches}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
			switch m := r.Modules[0]; filepath.Base(name) {
			case "clang.fdata.zst":
				if len(m.Outlines) != 11176 {
					t.Errorf("got %d functions", len(m.Outlines))
				}
			case "openssl.preagg.txt":
				const backwards = 3282
				if len(m.Branches) != 12975 || len(m.Runs) != 16486-backwards {
					t.Errorf("got %d branches and %d runs", len(m.Branches), len(m.Runs))
				}
			}
			wantUsable(t, file)
		})
	}
}

func TestGoCompilersProfileHasAllSources(t *testing.T) {
	root := strings.TrimSpace(testenv.Output(t, testenv.Need(t, "go"), "env", "GOROOT"))
	file, err := File(t.Context(), NewSource(filepath.Join(root, "src/cmd/compile/default.pgo")))
	check(t, err)
	r := file.Parts[0].Recording
	m := r.Modules[0]
	var samples uint64
	var inlined bool
	known := map[profile.Place]bool{}
	for _, s := range m.Sources {
		samples += s.Samples
		inlined = inlined || len(s.Frames) > 1
		known[s.Place] = true
	}
	if samples == 0 || samples < r.Samples*99/100 || !inlined { // a few may be in the vDSO
		t.Errorf("the sources have %d of %d samples; inlined frames: %v", samples, r.Samples, inlined)
	}
	for place := range m.Callers {
		if !known[place] {
			t.Fatalf("the call at %#x has no source", place)
		}
	}
}
