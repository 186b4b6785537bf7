package e2e

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/testkit/imagetest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// ociBuild compiles sources of testdata/oci.
func ociBuild(t *testing.T, args ...string) string {
	t.Helper()
	if namespace.Available() != nil {
		testenv.Missing(t, "a mount namespace")
	}
	path := filepath.Join(t.TempDir(), "app")
	cmd := exec.Command(testenv.Need(t, "gcc"), append(args, "-O2", "-o", path)...)
	cmd.Dir = filepath.Join("testdata", "oci")
	testenv.OutputOf(t, cmd)
	return path
}

func ociStaticApp(t *testing.T, flags ...string) string {
	return ociBuild(t, append(flags, "-static", "app.c", "work.c")...)
}

func ociProgram(t *testing.T, name, hostPath string) imagetest.Entry {
	return imagetest.File(name, string(readFile(t, hostPath))).WithMode(0o755)
}

// ociLibrariesOf returns the host's loader and libraries that a program needs, at their paths.
func ociLibrariesOf(t *testing.T, program string) (layer imagetest.Layer) {
	listing := testenv.Output(t, testenv.Need(t, "ldd"), program)
	for _, found := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(listing, -1) {
		layer = append(layer, ociProgram(t, found[1][1:], found[1]))
	}
	return layer
}

// ociImageOf returns an image whose entry point is /opt/app. Its user db has the number 70, and the folder /home/db.
func ociImageOf(t *testing.T, app string) imagetest.Image {
	base := imagetest.Layer{
		imagetest.File("etc/passwd", "root:x:0:0::/:\ndb:x:70:70::/home/db:\n"),
		imagetest.Dir("home/db").WithOwner(70, 70).WithMode(0o700),
		imagetest.Dir("data"),
	}
	return imagetest.Image{
		Config: v1.Config{Entrypoint: []string{"/opt/app"}, Cmd: []string{"work", "50000"}},
		Layers: []imagetest.Layer{base, {ociProgram(t, "opt/app", app)}},
	}
}

func ociLayoutName(t *testing.T, tag string) string { return "oci:" + t.TempDir() + ":" + tag }

type ociSummary struct {
	Digest     string
	Comparison *struct{ Verdict string }
	Modules    []struct {
		Path, Refused string
		Profile       struct{ Stale bool }
	}
}

// paths lists the modules, of which none may have been refused.
func (s ociSummary) paths() (paths []string) {
	for _, m := range s.Modules {
		paths = append(paths, strings.TrimSpace(m.Path+" "+m.Refused))
	}
	return paths
}

// ociTemper runs a command that must succeed, leave no temporary file, and name none.
func ociTemper(t *testing.T, args ...string) (summary ociSummary) {
	t.Helper()
	temporary := t.TempDir()
	got := temper(t, []string{"TMPDIR=" + temporary}, append(args, "--json")...)
	ociCheckTidy(t, temporary, got)
	must(t, json.Unmarshal([]byte(got.stdout), &summary))
	return summary
}

// ociFails is like ociTemper, for a command that must fail with some words.
func ociFails(t *testing.T, words string, args ...string) {
	t.Helper()
	temporary := t.TempDir()
	got := tryTemper(t, []string{"TMPDIR=" + temporary}, args...)
	ociCheckTidy(t, temporary, got)
	if got.status != 1 || !strings.Contains(got.stderr, words) {
		t.Errorf("temper %q: status %d, and no %q in:\n%s", args, got.status, words, got.stderr)
	}
}

func ociCheckTidy(t *testing.T, temporary string, got outcome) {
	t.Helper()
	if left, _ := os.ReadDir(temporary); len(left) > 0 || strings.Contains(got.stdout+got.stderr, temporary) {
		t.Errorf("it left %v, and printed:\n%s%s", left, got.stdout, got.stderr)
	}
}

func ociSkopeo(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Need(t, "skopeo"), append([]string{"--insecure-policy"}, args...)...)
	home := t.TempDir()
	cmd.Env = append(os.Environ(),
		"HOME="+home, "XDG_RUNTIME_DIR="+home, "XDG_CONFIG_HOME="+home, "XDG_DATA_HOME="+home)
	return testenv.OutputOf(t, cmd)
}

// ociUnpack returns the root of an image of any transport, as skopeo and umoci see it.
func ociUnpack(t *testing.T, name string) string {
	t.Helper()
	layout, root := t.TempDir()+":x", filepath.Join(t.TempDir(), "root")
	ociSkopeo(t, "copy", "--src-tls-verify=false", name, "oci:"+layout)
	args := []string{"raw", "unpack", "--image", layout, root}
	if os.Geteuid() != 0 {
		args = append(args, "--rootless")
	}
	testenv.Output(t, testenv.Need(t, "umoci"), args...)
	return root
}

// ociCheckRewritten compares a static program with its original, and returns those of the functions that have a copy.
func ociCheckRewritten(t *testing.T, original, rewritten string) (copied []string) {
	t.Helper()
	args := []string{"work", "777", "spare", "2000"}
	if want, got := run(t, nil, original, args...), run(t, nil, rewritten, args...); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	before, after := openImage(t, original), openImage(t, rewritten)
	for _, name := range []string{"work", "spare"} {
		function, _ := before.definition(name)
		if _, has := after.copyOf(function); has {
			copied = append(copied, name)
		}
	}
	return copied
}

func ociFreePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	must(t, listener.Close())
	return port
}
