package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A site is a folder in which a user who is not root runs shell scripts. They start with the functions of
// testdata/application/prelude.sh.
type site struct {
	t *testing.T
	// dir is the working folder. The command, the sources and the temporary folder lie beside it.
	top, dir string
}

const nobody = "65534"

// newSite makes the test parallel, and runs its first script.
func newSite(t *testing.T, script string) *site {
	t.Helper()
	t.Parallel()
	testenv.Need(t, "gcc")
	must(t, watchSources())
	made, err := os.MkdirTemp("", "site-") // other users cannot reach the folders of t.TempDir
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(made) })
	top, err := filepath.EvalSymlinks(made)
	must(t, err)
	s := &site{t, top, filepath.Join(top, "work")}
	must(t, os.CopyFS(filepath.Join(top, "src"), os.DirFS("testdata/application")))
	const layOut = `cd "$1" && mkdir bin work tmp && { ln "$2" bin || cp "$2" bin; } && chmod -R a+rX . && ` +
		`{ test "$(id -u)" != 0 || chown ` + nobody + ":" + nobody + ` work tmp; }`
	testenv.Output(t, "sh", "-c", layOut, "sh", top, temperPath)
	s.run(script)
	return s
}

// try runs a script, which may fail. Whatever it does, Temper must neither show a temporary path nor leave one.
func (s *site) try(script string) outcome {
	s.t.Helper()
	command := []string{"sh", "-c", `cd "$HOME" && . "$SRC/prelude.sh"` + "\n" + script}
	if os.Geteuid() == 0 {
		asNobody := []string{testenv.Need(s.t, "setpriv"), "--reuid", nobody, "--regid", nobody, "--clear-groups"}
		command = append(asNobody, command...)
	}
	temporary := s.top + "/tmp"
	env := []string{
		"HOME=" + s.dir, "SRC=" + s.top + "/src", "TMPDIR=" + temporary, "PATH=" + s.top + "/bin:" + os.Getenv("PATH"),
	}
	got := run(s.t, env, command[0], command[1:]...)
	if strings.Contains(got.stdout+got.stderr, temporary) {
		s.t.Errorf("%s\nshows a temporary path:\n%s%s", script, got.stdout, got.stderr)
	}
	if left, _ := filepath.Glob(temporary + "/temper-*"); len(left) > 0 {
		s.t.Errorf("%s\nleaves %s", script, left)
	}
	return got
}

// run runs a script that must succeed, and print something that matches each pattern.
func (s *site) run(script string, patterns ...string) outcome {
	s.t.Helper()
	got := s.try(script)
	if got.status != 0 {
		s.t.Fatalf("%s\nstatus %d\n%s%s", script, got.status, got.stdout, got.stderr)
	}
	s.wantIn(got.stdout+got.stderr, patterns...)
	return got
}

// fails runs a script that must end with an error of one line, which matches a pattern.
func (s *site) fails(script, pattern string) {
	s.t.Helper()
	got := s.try(script)
	if got.status == 0 || strings.Count(got.stderr, "\n") != 1 {
		s.t.Fatalf("%s\nstatus %d, want an error of one line\n%s%s", script, got.status, got.stdout, got.stderr)
	}
	s.wantIn(got.stderr, pattern)
}

func (s *site) wantIn(text string, patterns ...string) {
	s.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			s.t.Errorf("nothing matches %q in:\n%s", pattern, text)
		}
	}
}

// needNamespaces is for what a folder cannot do by a copy alone.
func (s *site) needNamespaces() {
	s.t.Helper()
	if s.try("unshare --user --map-root-user --mount true").status != 0 {
		s.t.Skip("the kernel gives users no namespaces")
	}
}

// needSamples is for what counts alone cannot show.
func (s *site) needSamples() {
	s.t.Helper()
	if s.try("temper record -o probe.data -- true").status != 0 {
		s.t.Skip("the kernel gives users no perf events")
	}
}

type applicationSummary struct {
	Modules  []moduleSummary
	Warnings []string
}

type moduleSummary struct {
	Path, Refused string
	Share         float64
	Copied        int
	Profile       struct{ Stale bool }
}

// summary runs a script that ends in a command of Temper's, to which it adds --json.
func (s *site) summary(script string) (summary applicationSummary) {
	s.t.Helper()
	must(s.t, json.Unmarshal([]byte(s.run(script+" --json").stdout), &summary))
	return summary
}

// rewrites is like summary, and wants just those modules to be rewritten. Their paths may be from the working folder.
func (s *site) rewrites(script string, want ...string) applicationSummary {
	s.t.Helper()
	summary := s.summary(script)
	var got []string
	for _, m := range summary.Modules {
		if m.Copied > 0 {
			got = append(got, strings.TrimPrefix(m.Path, s.dir+"/"))
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s\nrewrites %q, want %q\n%+v", script, got, want, summary)
	}
	return summary
}

// module returns the one whose path ends so, or a zero one.
func (a applicationSummary) module(end string) moduleSummary {
	for _, m := range a.Modules {
		if strings.HasSuffix(m.Path, end) {
			return m
		}
	}
	return moduleSummary{}
}

func (a applicationSummary) warnings() string { return fmt.Sprintln(a.Warnings) }
