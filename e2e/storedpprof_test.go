package e2e

import (
	"bytes"
	"math"
	"testing"

	gpprof "github.com/google/pprof/profile"
)

func pprofFile(t *testing.T, p *gpprof.Profile) string {
	t.Helper()
	var file bytes.Buffer
	must(t, p.Write(&file))
	return fileOf(t, file.Bytes())
}

// asPyroscope changes a profile as Pyroscope does when it stores and exports it.
func asPyroscope(p *gpprof.Profile) {
	for _, m := range p.Mapping {
		m.Start, m.Limit, m.Offset = 0, 0, 0
	}
	for _, l := range p.Location {
		l.Address = 0
	}
	p.SampleType, p.Period = p.SampleType[1:], 1e9
	for _, s := range p.Sample {
		s.Value = s.Value[1:]
	}
}

func TestGoProfileAsServicesStoreIt(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "profiled", options: "pie"}.build(t, "-ldflags=-B=gobuildid")
	original := readFile(t, profiledByGo(t, p.executable()))
	text := textMapping(t, p.executable(), "")
	rebase := func(profile *gpprof.Profile, to uint64) {
		for _, l := range profile.Location {
			if m := l.Mapping; m == profile.Mapping[0] {
				l.Address += m.Offset - m.Start + to
			}
		}
	}
	for name, change := range map[string]func(*gpprof.Profile){
		"no addresses": asPyroscope,
		"no addresses, and some start lines": func(profile *gpprof.Profile) {
			asPyroscope(profile)
			for _, f := range profile.Function {
				if f.Name == "main.steps" {
					f.StartLine = 0
				}
			}
		},
		"no lines for the leaves": func(profile *gpprof.Profile) {
			asPyroscope(profile)
			for _, s := range profile.Sample {
				s.Location[0].Line[0].Line = 0
			}
		},
		"addresses as linked, and no ranges": func(profile *gpprof.Profile) {
			rebase(profile, text.Start-text.Offset)
			mapping := profile.Mapping[0]
			mapping.Start, mapping.Limit, mapping.Offset = 0, 0, 0
			for _, l := range profile.Location {
				l.Line = nil
			}
		},
		"file offsets, and the old ranges": func(profile *gpprof.Profile) {
			rebase(profile, 0)
			for _, l := range profile.Location {
				l.Line = nil
			}
		},
		"addresses of another process": func(profile *gpprof.Profile) {
			for _, s := range profile.Sample[1:] {
				if leaf := s.Location[0]; leaf.Address < profile.Mapping[0].Limit {
					leaf.Address += 1 << 32
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			profile, err := gpprof.ParseData(original)
			must(t, err)
			change(profile)
			path := pprofFile(t, profile)
			if m := optimized(t, p, []string{"main.steps"}, "--profile", path).Profile.Match; m.Unmatched > 0.2 {
				t.Errorf("got %+v", m)
			}
			checkHottest(t, graphsOf(t, p, path), "main.steps")
		})
	}

	t.Run("merged with another service", func(t *testing.T) {
		t.Parallel()
		var services []*gpprof.Profile
		for range 2 {
			profile, err := gpprof.ParseData(original)
			must(t, err)
			asPyroscope(profile)
			services = append(services, profile)
		}
		services[1].Mapping[0].File, services[1].Mapping[0].BuildID = "/bin/another", "abcd"
		merged, err := gpprof.Merge(services)
		must(t, err)
		if o := optimized(t, p, []string{"main.steps"}, "--profile", pprofFile(t, merged)); o.Profile.InProgram > 0.51 {
			t.Errorf("got %+v", o.Profile)
		}
	})
}

func TestNativeProfileThatHasOnlyNames(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	profile := &gpprof.Profile{
		SampleType: []*gpprof.ValueType{{Type: "samples", Unit: "count"}},
		Mapping:    []*gpprof.Mapping{{ID: 1, HasFunctions: true}},
	}
	for name, samples := range map[string]int64{"dispatch": 600, "other_work": 300, "do_syscall_64": 100} {
		id := uint64(len(profile.Sample) + 1)
		function := &gpprof.Function{ID: id, Name: name}
		location := &gpprof.Location{ID: id, Mapping: profile.Mapping[0], Line: []gpprof.Line{{Function: function}}}
		profile.Function = append(profile.Function, function)
		profile.Location = append(profile.Location, location)
		profile.Sample = append(profile.Sample,
			&gpprof.Sample{Location: []*gpprof.Location{location}, Value: []int64{samples}})
	}
	path := pprofFile(t, profile)
	o := optimized(t, p, []string{"dispatch", "other_work"}, "--profile", path)
	if m := o.Profile.Match; math.Abs(m.Inferred-0.9) > 1e-6 || m.Exact != 0 {
		t.Errorf("got %+v", m)
	}
	// Nothing is known of the ways through a function, so no order may change it.
	checkSameFile(t, optimized(t, p, nil, "--profile", path, "--blocks", "reverse").Output, o.Output)
}
