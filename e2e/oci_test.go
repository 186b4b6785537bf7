package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/pkg/xattr"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
)

func ociWant[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestOCIKeepsAllButTheCode(t *testing.T) {
	t.Parallel()
	app, dir := ociStaticApp(t), t.TempDir()
	built := ociImageOf(t, app)
	built.Config.Labels = map[string]string{"a": "b"}
	built.Layers[1] = imagetest.Layer{
		ociProgram(t, "opt/app", app).WithOwner(70, 71).WithMode(0o775).WithAttribute("user.note", "kept"),
		imagetest.HardLink("opt/twin", "opt/app").WithOwner(70, 71).WithMode(0o775),
	}
	in, out := built.WriteLayout(t, dir, "in"), "oci:"+dir+":out"
	summary := ociTemper(t, "optimize", in, "-o", out, "--train", "{}")
	ociWant(t, "modules", summary.paths(), []string{"/opt/app"})
	manifest := ociSkopeo(t, "inspect", "--raw", out)
	ociWant(t, "digest", summary.Digest, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(manifest))))

	var before, after v1.ConfigFile
	must(t, json.Unmarshal([]byte(ociSkopeo(t, "inspect", "--config", in)), &before))
	must(t, json.Unmarshal([]byte(ociSkopeo(t, "inspect", "--config", out)), &after))
	ociWant(t, "configuration", after.Config, before.Config)
	ociWant(t, "layers", after.RootFS.DiffIDs[:len(after.RootFS.DiffIDs)-1], before.RootFS.DiffIDs)

	root := ociUnpack(t, out)
	ociWant(t, "copied", ociCheckRewritten(t, app, root+"/opt/twin"), []string{"work"})
	var status syscall.Stat_t
	must(t, syscall.Stat(root+"/opt/app", &status))
	note, _ := xattr.Get(root+"/opt/app", "user.note")
	ociWant(t, "links, mode and attribute", fmt.Sprintf("%d %o %s", status.Nlink, status.Mode, note), "2 100775 kept")
	if os.Geteuid() == 0 {
		ociWant(t, "owner", fmt.Sprint(status.Uid, status.Gid), "70 71")
	}
	ociWant(t, "verified", ociTemper(t, "verify", in, out).paths(), []string{"/opt/app"})
}

func TestOCITransports(t *testing.T) {
	t.Parallel()
	app, dir := ociStaticApp(t), t.TempDir()
	original := ociImageOf(t, app).WriteLayout(t, t.TempDir(), "in")
	for _, place := range []string{
		"oci-archive:" + dir + "/oci-",
		"docker-archive:" + dir + "/docker-",
		"docker://" + imagetest.Registry(t) + "/app:",
	} {
		ociSkopeo(t, "copy", "--dest-tls-verify=false", original, place+"in")
		ociTemper(t, "optimize", place+"in", "-o", place+"out", "--train", "{}")
		ociWant(t, place, ociCheckRewritten(t, app, ociUnpack(t, place+"out")+"/opt/app"), []string{"work"})
	}
}

func TestOCIIndexKeepsOtherPlatforms(t *testing.T) {
	t.Parallel()
	app, dir := ociStaticApp(t), t.TempDir()
	arm := imagetest.Image{Platform: "linux/arm64", Layers: []imagetest.Layer{{imagetest.File("a", "b")}}}.Put(t, dir)
	in := imagetest.Tag(t, dir, "in", imagetest.PutIndex(t, dir, arm, ociImageOf(t, app).Put(t, dir)))
	out := "docker://" + imagetest.Registry(t) + "/app:out"
	ociTemper(t, "optimize", in, "-o", out, "--train", "{}")
	var index v1.IndexManifest
	must(t, json.Unmarshal([]byte(ociSkopeo(t, "inspect", "--raw", "--tls-verify=false", out)), &index))
	ociWant(t, "the other platform", index.Manifests[0], arm)
	ociWant(t, "copied", ociCheckRewritten(t, app, ociUnpack(t, out)+"/opt/app"), []string{"work"})
}

func TestOCILibraryBehindAShellScript(t *testing.T) {
	t.Parallel()
	library := ociBuild(t, "-shared", "-fPIC", "-Wl,-soname,libwork.so", "work.c")
	app := ociBuild(t, "app.c", library)
	built := ociImageOf(t, app)
	built.Config = v1.Config{Cmd: []string{"start"}, Env: []string{"PATH=/opt", "LD_LIBRARY_PATH=/opt/lib"}, User: "db"}
	built.Layers = append(built.Layers, ociLibrariesOf(t, app), ociLibrariesOf(t, "/bin/sh"), imagetest.Layer{
		ociProgram(t, "opt/sh", "/bin/sh"), ociProgram(t, "opt/lib/libwork.so.1", library),
		imagetest.Symlink("opt/lib/libwork.so", "/opt/lib/libwork.so.1"),
		imagetest.File("opt/start", "#!/opt/sh\nexec app be 70 work 100000\n").WithMode(0o755),
	})
	in, out := built.WriteLayout(t, t.TempDir(), "in"), ociLayoutName(t, "out")
	summary := ociTemper(t, "optimize", in, "-o", out, "--train", "{}", "--only-module", "libwork.so.1")
	if !slices.Contains(summary.paths(), "/opt/lib/libwork.so.1") {
		t.Errorf("the modules are %q", summary.paths())
	}
	// It fails if the two print anything different.
	ociTemper(t, "compare", in, out, "--run", "{} app work 777", "--rounds", "6")
}

func TestOCIHostProcessesAreNoModules(t *testing.T) {
	t.Parallel()
	app := ociStaticApp(t)
	built := ociImageOf(t, app)
	for _, onHost := range []string{"/bin/sh", temperPath} {
		path, err := filepath.EvalSymlinks(onHost)
		must(t, err)
		namesake := imagetest.File(path[1:], string(readFile(t, app))+path).WithMode(0o755)
		built.Layers[0] = append(built.Layers[0], namesake)
	}
	const busy = "{}; i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"
	summary := ociTemper(t, "optimize", built.WriteLayout(t, t.TempDir(), "in"), "-o", ociLayoutName(t, "out"),
		"--train", busy)
	ociWant(t, "modules", summary.paths(), []string{"/opt/app"})
}

func TestOCIServerWithItsLoadOnTheHost(t *testing.T) {
	t.Parallel()
	app, port, shown := ociStaticApp(t), ociFreePort(t), t.TempDir()
	must(t, os.Chmod(shown, 0o777))
	in, out := ociImageOf(t, app).WriteLayout(t, t.TempDir(), "in"), ociLayoutName(t, "out")
	// Each start fails unless the root is fresh, and has what the preparation did.
	summary := ociTemper(t, "optimize", in, "-o", out, "--user", "db", "--mount", shown+":/mnt/shown",
		"--prepare", "rm -f "+shown+"/made; {} spare 5000 create /home/db/prepared",
		"--serve", "{} be 70 remove /home/db/prepared create /home/db/once create /mnt/shown/made serve "+port,
		"--ready", "127.0.0.1:"+port, "--warmup", "{} spare 5000", "--train", app+" ask "+port+" spare 5000",
		"--min-gain", "none", "--rounds", "6")
	ociWant(t, "modules", summary.paths(), []string{"/opt/app"})
	ociWant(t, "compared", summary.Comparison != nil, true)
	ociWant(t, "copied", ociCheckRewritten(t, app, ociUnpack(t, out)+"/opt/app"), []string{"work"})
	readFile(t, shown+"/made")
}

func TestOCIGateWritesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := ociImageOf(t, ociStaticApp(t)).WriteLayout(t, dir, "in")
	index := readFile(t, dir+"/index.json")
	ociFails(t, "not written", "optimize", in, "-o", "oci:"+dir+":out", "--train", "{}",
		"--min-gain", "99%", "--rounds", "6")
	ociWant(t, "index", string(readFile(t, dir+"/index.json")), string(index))
}

func TestOCIInstrumentRunAndOptimize(t *testing.T) {
	t.Parallel()
	app, counts := ociStaticApp(t), t.TempDir()
	in := ociImageOf(t, app).WriteLayout(t, t.TempDir(), "in")
	counting, out := ociLayoutName(t, "counting"), ociLayoutName(t, "out")
	ociTemper(t, "instrument", in, "-o", counting, "--counts", "/counts")
	ociTemper(t, "verify", in, counting)
	ociTemper(t, "compare", in, counting, "--mount", counts+":/counts", "--run", "{} work 1000", "--rounds", "6")
	ociTemper(t, "optimize", in, "-o", out, "--profile", counts)
	ociWant(t, "copied", ociCheckRewritten(t, app, ociUnpack(t, out)+"/opt/app"), []string{"work"})
}

func TestOCIProfileServesTheNextImage(t *testing.T) {
	t.Parallel()
	profile, page := t.TempDir()+"/saved", t.TempDir()+"/report.html"
	older := ociImageOf(t, ociStaticApp(t)).WriteLayout(t, t.TempDir(), "older")
	reported := ociTemper(t, "report", older, "-o", page, "--train", "{}", "--save-profile", profile)
	ociWant(t, "reported", reported.paths(), []string{"/opt/app"})
	readFile(t, page)

	app, out := ociStaticApp(t, "-fstack-protector-all"), ociLayoutName(t, "out")
	newer := ociImageOf(t, app).WriteLayout(t, t.TempDir(), "newer")
	summary := ociTemper(t, "optimize", newer, "-o", out, "--profile", profile)
	ociWant(t, "stale", summary.Modules[0].Profile.Stale, true)
	ociWant(t, "copied", ociCheckRewritten(t, app, ociUnpack(t, out)+"/opt/app"), []string{"work"})
}

func TestOCIVerifyFindsTampering(t *testing.T) {
	t.Parallel()
	built := ociImageOf(t, ociStaticApp(t))
	in, out := built.WriteLayout(t, t.TempDir(), "in"), ociLayoutName(t, "out")
	ociTemper(t, "optimize", in, "-o", out, "--train", "{}")
	rewritten := ociProgram(t, "opt/app", ociUnpack(t, out)+"/opt/app")
	damaged := rewritten
	damaged.Content = strings.Replace(damaged.Content, "spare\x00", "spore\x00", 1)
	for words, layer := range map[string]imagetest.Layer{
		"in /opt/app":                   {damaged},
		"etc/passwd":                    {rewritten, imagetest.File("etc/passwd", "")},
		"/opt/app differs in its owner": {rewritten.WithOwner(70, 70)},
	} {
		tampered := built
		tampered.Layers = append(slices.Clone(built.Layers), layer)
		ociFails(t, words, "verify", in, tampered.WriteLayout(t, t.TempDir(), "tampered"))
	}
}

func TestOCIMistakesShowBeforeALayerIsPulled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	built := imagetest.Image{Layers: []imagetest.Layer{{imagetest.File("a", "b")}}}
	local := built.WriteLayout(t, dir, "in")
	var manifest v1.Manifest
	must(t, json.Unmarshal([]byte(ociSkopeo(t, "inspect", "--raw", local)), &manifest))
	var pulled atomic.Bool
	repository := "docker://" + imagetest.Registry(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, manifest.Layers[0].Digest.Hex) {
			pulled.Store(true)
		}
		return true
	}) + "/app"
	in, out := repository+":in", "oci:"+dir+":out"
	ociSkopeo(t, "copy", "--dest-tls-verify=false", local, in)
	for _, c := range []struct{ words, in, out, mount string }{
		{"does not have it", repository + ":none", out, ".:/a"},
		{`"none"`, "oci:" + dir + ":none", out, ".:/a"},
		{"not a valid name", "docker://UPPER/Case", out, ".:/a"},
		{"is an image", in, dir + "/file", ".:/a"},
		{"it is the input", in, in, ".:/a"},
		{"not a valid tag", in, "oci:" + dir + ":a b", ".:/a"},
		{"no options", in, out, ".:/a:ro"},
		{"cannot mount", in, out, "none:/a"},
	} {
		ociFails(t, c.words, "optimize", c.in, "-o", c.out, "--mount", c.mount, "--train", "{}")
	}
	ociFails(t, "it is the input", "instrument", in, "-o", in, "--counts", "/counts")
	ociFails(t, "does not have it", "compare", in, repository+":none", "--run", "{}")
	ociWant(t, "pulled", pulled.Load(), false)
}
