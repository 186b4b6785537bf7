package launch

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree runs a script in a new folder, which becomes the working folder and is returned.
func tree(t *testing.T, script string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	testenv.Output(t, "sh", "-ec", script)
	return dir
}

func stage(t *testing.T, p Program, content string) *StandIn {
	t.Helper()
	s, err := Stage(p, strings.NewReader(content))
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// stageScript stages a shell script in place of an empty program.
func stageScript(t *testing.T, script string) *StandIn {
	t.Helper()
	tree(t, "touch prog; chmod 755 prog")
	return stage(t, Program{Path: "prog"}, "#!/bin/sh\n"+script)
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func wantOutput(t *testing.T, s *StandIn, command string, opts RunOptions, want string) {
	t.Helper()
	var stdout, stderr strings.Builder
	opts.Stdout, opts.Stderr = &stdout, &stderr
	result, err := s.Run(t.Context(), command, opts)
	must(t, err)
	if got := strings.TrimSpace(stdout.String()); got != want || !result.Status.Success() {
		t.Errorf("%s: got %q and %v, want %q\n%s", command, got, result.Status, want, &stderr)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestFindsNeighbours(t *testing.T) {
	dir := tree(t, "mkdir -p a/bin share; touch a/bin/prog; echo found >share/data")
	s := stage(t, Program{Path: "a/bin/prog"}, "")
	pastRoot := strings.Repeat("../", strings.Count(dir, "/")+2+spareLevels) + dir
	for _, up := range []string{"../..", pastRoot} {
		wantOutput(t, s, "cd /; cat $(dirname {})/"+up+"/share/data", RunOptions{}, "found")
	}
}

func TestLinkKeepsBothNamesAndPlaces(t *testing.T) {
	tree(t, `mkdir -p bin alt v1/bin; touch v1/bin/box; echo near-file >v1/data; echo near-link >data
		ln -s v1 current; ln -s ../current/bin/box alt/tool; ln -s "$PWD/alt/tool" bin/tool`)
	s := stage(t, Program{Path: "bin/tool"}, `#!/bin/sh
		file=$(readlink -f "$0"); echo "${0##*/}" $(cat "${0%/*}/../data") "${file##*/}" $(cat "${file%/*}/../data")`)
	wantOutput(t, s, "{}", RunOptions{}, "tool near-link box near-file")
}

func TestOtherNamesLeadToStandIn(t *testing.T) {
	tree(t, "echo old >box; ln -s box alias")
	s := stage(t, Program{Path: "box"}, "new")
	wantOutput(t, s, "cat $(dirname {})/alias", RunOptions{}, "new")
}

func TestDotDotAfterLink(t *testing.T) {
	tree(t, "mkdir -p a/b; touch a/prog; echo found >a/data; ln -s a/b link")
	s := stage(t, Program{Path: "link/../prog"}, "")
	wantOutput(t, s, "cat $(dirname {})/data", RunOptions{}, "found")
}

func TestCloseRemovesOnlyItsOwn(t *testing.T) {
	tree(t, "mkdir tmp lib; echo old >prog; touch lib/data")
	t.Setenv("TMPDIR", "tmp")
	before := testenv.Output(t, "find", ".")
	if warnings := stage(t, Program{Path: "prog"}, "new").Close(); len(warnings) > 0 {
		t.Error(warnings)
	}
	if after := testenv.Output(t, "find", "."); after != before || contents(t, "prog") != "old\n" {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
}

func TestBadInputLeavesNothing(t *testing.T) {
	tree(t, "mkdir tmp a:b; touch prog a:b/lib")
	t.Setenv("TMPDIR", "tmp")
	for want, p := range map[string]Program{
		"no such file":          {Path: "absent"},
		"not a regular file":    {Path: "tmp"},
		"not a plain file name": {Path: "prog", Soname: "../escape"},
		"has a colon":           {Path: "a:b/lib", Soname: "lib"},
		"unreadable content":    {Path: "prog"},
	} {
		_, err := Stage(p, iotest.ErrReader(errors.New("unreadable content")))
		wantError(t, err, want)
	}
	if left := testenv.Output(t, "ls", "-A", "tmp"); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestNoexecFolderIsRefused(t *testing.T) {
	const inside = "TEST_IN_MOUNT_NAMESPACE"
	if os.Getenv(inside) != "" {
		if err := syscall.Mount("tmpfs", os.TempDir(), "tmpfs", syscall.MS_NOEXEC, ""); err != nil {
			t.Skipf("cannot mount: %v", err)
		}
		_, err := Stage(Program{Path: "/bin/sh"}, strings.NewReader(""))
		wantError(t, err, "mounted noexec; set TMPDIR")
		return
	}
	unshare := testenv.Need(t, "unshare")
	if err := exec.Command(unshare, "-rm", "true").Run(); err != nil {
		t.Skipf("cannot make a mount namespace: %v", err)
	}
	cmd := exec.Command(unshare, "-rm", os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(cmd.Environ(), inside+"=1", "TMPDIR="+t.TempDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestStandInIsAsPrivateAsTheProgram(t *testing.T) {
	dir := tree(t, `mkdir -p open/group/closed; cd open; chmod 777 .; chmod 750 group
		cd group/closed; chmod 700 .; touch lib; chmod 4751 lib`)
	defer syscall.Umask(syscall.Umask(0o077))
	s := stage(t, Program{Path: "open/group/closed/lib", Soname: "lib"}, "")
	image := filepath.Join(s.folder.root, dir)
	for path, want := range map[string]os.FileMode{
		s.folder.top:                 0o711,
		s.folder.cache:               0o700,
		s.folder.root:                0o755,
		image + "/open":              0o755,
		image + "/open/group":        0o750,
		image + "/open/group/closed": 0o700,
		filepath.Dir(s.Path()):       0o700,
		s.Path():                     0o551,
	} {
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode() &^ os.ModeDir; got != want {
			t.Errorf("%s has the mode %v, want %v", path, got, want)
		}
	}
}

func TestCloseNamesWhatCommandsLeft(t *testing.T) {
	dir := tree(t, "mkdir tmp bin; echo old >bin/settings; touch bin/prog bin/log")
	t.Setenv("TMPDIR", "tmp")
	s := stage(t, Program{Path: "bin/prog"}, "")
	command := `cd $(dirname {}); echo more >>log; echo new >new; mv new settings
		mkdir -p ../cache/a; touch ../cache/a/f; chmod 0 ../cache/a ../cache`
	wantOutput(t, s, command, RunOptions{}, "")
	warnings := s.Close()
	want := `created "` + dir + `/bin/settings", "` + dir + `/cache" beside`
	if len(warnings) != 1 || !strings.Contains(warnings[0], want) {
		t.Errorf("got %q, want %q", warnings, want)
	}
	if left := testenv.Output(t, "ls", "-A", "tmp"); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestSwitch(t *testing.T) {
	s := stageScript(t, "echo first")
	second, err := s.Add(strings.NewReader("#!/bin/sh\necho second"), "prog")
	must(t, err)
	for _, v := range []Version{second, second, 0} {
		must(t, s.Switch(v))
		wantOutput(t, s, "{}", RunOptions{}, []string{"first", "second"}[v])
	}
	wantError(t, s.Switch(2), "no version 2")
}

type writeSizes []int

func (w *writeSizes) Write(p []byte) (int, error) {
	*w = append(*w, len(p))
	return len(p), nil
}

func TestChunksDoNotDependOnTheReader(t *testing.T) {
	data := make([]byte, 2*ChunkSize+7)
	for _, r := range []io.Reader{bytes.NewReader(data), iotest.OneByteReader(bytes.NewReader(data))} {
		var got writeSizes
		must(t, copyInChunks(&got, r))
		if want := (writeSizes{ChunkSize, ChunkSize, 7}); !slices.Equal(got, want) {
			t.Errorf("got writes of %v, want %v", got, want)
		}
	}
}

func TestNotBusyWhileOthersFork(t *testing.T) {
	path := testenv.Need(t, "true")
	content := contents(t, path)
	dir := t.TempDir()
	var group errgroup.Group
	group.SetLimit(8)
	for range 100 {
		group.Go(func() error {
			file := filepath.Join(dir, randomName())
			if err := WriteProgram(file, strings.NewReader(content), path); err != nil {
				return err
			}
			return (&exec.Cmd{Path: file, Args: []string{"true"}}).Run()
		})
	}
	must(t, group.Wait())
}
