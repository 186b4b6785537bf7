package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// adviceOn runs a command that must fail, and returns the words of its error that the pattern's group picks.
func adviceOn(t *testing.T, pattern string, args ...string) []string {
	t.Helper()
	got := tryTemper(t, nil, args...)
	match := regexp.MustCompile(pattern).FindStringSubmatch(got.stderr)
	if got.status != 1 || match == nil {
		t.Fatalf("temper %s: status %d, want advice like %s: %s", args, got.status, pattern, got.stderr)
	}
	if args[0] == "bolt" && strings.Contains(got.stderr, " --") {
		t.Errorf("BOLT's tools have no such flag: %s", got.stderr)
	}
	return strings.Fields(match[1])
}

func copyNamed(t *testing.T, path, name string) string {
	t.Helper()
	named := tempFile(t, name)
	testenv.WriteProgram(t, named, readFile(t, path))
	return named
}

// bothCommands returns the arguments that optimize a program, in Temper's terms and in BOLT's.
func bothCommands(t *testing.T, program, profile string) (optimize, bolt []string) {
	t.Helper()
	output := tempFile(t, "output")
	return []string{"optimize", program, "-o", output, "--profile", profile},
		[]string{"bolt", program, "-o", output, "-data", profile}
}

func TestRecordingOfARenamedFile(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"sha1", "none"} {
		t.Run("build id "+id, func(t *testing.T) {
			t.Parallel()
			c := workloadConfig("gcc -O2 pie")
			c.flags = append(c.flags, "-Wl,--build-id="+id)
			p := buildProgram(t, c)
			renamed := copyNamed(t, p.executable(), "server")
			recording := traced(t, renamed, deepStack, shortRun)
			must(t, os.Remove(renamed))
			want := graphsOf(t, p, counted(t, p, shortRun))
			checkSameGraphs(t, graphsOf(t, p, recording), want)
			checkSameGraphs(t, graphsOf(t, p, recording, "--profiled-binary", p.executable()), want)
		})
	}
}

func TestAdviceOnARenamedFileWithFewSamples(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 nopie")
	addresses := instructionsIn(t, p.executable(), "dispatch")
	for _, path := range []string{"/gone/server", "/gone/server (deleted)"} {
		text := textMapping(t, p.executable(), path)
		optimize, bolt := bothCommands(t, p.executable(), recordingOf(t, addresses[:8], text))
		temper(t, nil, append(optimize, adviceOn(t, `add (--profiled-binary \S+)\n`, optimize...)...)...)
		temper(t, nil, append(bolt, adviceOn(t, `add (-\S+)\n`, bolt...)...)...)

		optimize, bolt = bothCommands(t, p.executable(), recordingOf(t, addresses[:1], text))
		name := adviceOn(t, `--profiled-binary a copy that is named "(.*)"`,
			append(optimize, "--profiled-binary", p.executable())...)[0]
		temper(t, nil, append(optimize, "--profiled-binary", copyNamed(t, p.executable(), name))...)
		bolt[1] = copyNamed(t, p.executable(), adviceOn(t, `give a copy that is named "(.*)"`, bolt...)[0])
		temper(t, nil, bolt...)
	}
	replaced := textMapping(t, p.executable(), "/gone/"+executableName+" (deleted)")
	optimized(t, p, []string{"dispatch"}, "--profile", recordingOf(t, addresses[:1], replaced))
}

func TestAnotherProgramIsNoRenamedFile(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 nopie")
	other := copyNamed(t, buildProgram(t, newConfig("programs/switch.c",
		"gcc -O2 nopie -Wl,--build-id=none")).executable(), "other")
	// While the other program is there, it explains even addresses that fit.
	lookAlike := recordingOf(t, instructionsIn(t, p.executable(), "dispatch"), textMapping(t, p.executable(), other))
	check := func(recording string) {
		optimize, bolt := bothCommands(t, p.executable(), recording)
		adviceOn(t, `(has nothing for)`, append(optimize, "--profiled-binary", p.executable())...)
		adviceOn(t, `(has nothing for)`, append(bolt, "-ignore-build-id")...)
	}
	check(lookAlike)
	recording := traced(t, other, 32)
	must(t, os.Remove(other))
	check(recording)
}

func TestAdviceOnAnotherBuildID(t *testing.T) {
	t.Parallel()
	withID := func(id string) *program {
		c := workloadConfig("gcc -O2 pie")
		c.flags = append(c.flags, "-Wl,--build-id="+id)
		return buildProgram(t, c)
	}
	p, twin := withID("0x1111111111111111"), withID("0x2222222222222222")
	recording, kept := traced(t, twin.executable(), deepStack, shortRun), copyNamed(t, twin.executable(), "kept")
	must(t, os.Remove(twin.executable()))
	want := graphsOf(t, p, counted(t, p, shortRun))

	optimize, bolt := bothCommands(t, p.executable(), recording)
	flag := adviceOn(t, `another build id, name that file with (\S+)\n`, optimize...)[0]
	checkSameGraphs(t, graphsOf(t, p, recording, flag, kept), want)
	saved := tempFile(t, "saved")
	temper(t, nil, append(bolt, adviceOn(t, `add (-\S+)\n`, bolt...)[0], "-w", saved)...)
	checkSameGraphs(t, graphsOf(t, p, saved), want)
}

func TestAdviceOnAnOlderBuild(t *testing.T) {
	t.Parallel()
	older, newer := buildReleases(t, "gcc -O2 nopie")
	addresses := append(instructionsIn(t, older.executable(), "step"),
		instructionsIn(t, older.executable(), "shuffle")...)
	recording := recordingOf(t, addresses, textMapping(t, older.executable(), older.executable()))
	counts := tempFile(t, "counts")
	fill := func(words []string) []string {
		filler := strings.NewReplacer("OLD.counts", counts, "OLD", older.executable(), "PROFILE", recording)
		return strings.Fields(filler.Replace(strings.Join(words, " ")))
	}
	optimize, bolt := bothCommands(t, newer.executable(), recording)
	for _, args := range [][]string{optimize, append(optimize, "--profiled-binary", older.executable())} {
		temper(t, nil, fill(adviceOn(t, `'temper (.*)' writes`, args...))...)
		optimized(t, newer, []string{"step"}, "--profile", counts)
		must(t, os.Remove(counts))
	}
	perf2bolt := filepath.Join(t.TempDir(), "perf2bolt")
	must(t, os.Symlink(temperPath, perf2bolt))
	// Code that differs is refused whatever the flag says of ids.
	run(t, nil, perf2bolt, fill(adviceOn(t, `'perf2bolt (.*)' writes`, append(bolt, "-ignore-build-id")...))...)
	optimized(t, newer, []string{"step"}, "--profile", counts)
}

func TestAdviceOnASmallMatch(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	optimize, bolt := bothCommands(t, p.executable(), fileOf(t, []byte("no_lbr\n1 dispatch 0 29\n1 elsewhere 0 71\n")))
	temper(t, nil, append(optimize, adviceOn(t, `with (--min-match 29%)\n`, optimize...)...)...)
	temper(t, nil, append(bolt, adviceOn(t, `with (-stale-threshold=71)\n`, bolt...)...)...)
}
