package image

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/pkg/xattr"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func needPeers(t *testing.T) {
	testenv.SkipIfShort(t)
	testenv.Need(t, "skopeo")
	testenv.Need(t, "umoci")
	for _, name := range []string{"HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		t.Setenv(name, t.TempDir())
	}
}

func skopeoCopy(t *testing.T, args ...string) {
	t.Helper()
	common := []string{"--insecure-policy", "copy", "--src-tls-verify=false", "--dest-tls-verify=false"}
	testenv.Output(t, "skopeo", append(common, args...)...)
}

func umoci(t *testing.T, command string, args ...string) {
	t.Helper()
	if os.Geteuid() != 0 && (command == "unpack" || command == "insert") {
		args = append([]string{"--rootless"}, args...)
	}
	testenv.Output(t, "umoci", append([]string{command}, args...)...)
}

func umociUnpack(t *testing.T, name string) (root string) {
	t.Helper()
	bundle := filepath.Join(t.TempDir(), "bundle")
	umoci(t, "unpack", "--image", strings.TrimPrefix(name, "oci:"), bundle)
	return filepath.Join(bundle, "rootfs")
}

func TestSkopeoOnBothSides(t *testing.T) {
	needPeers(t)
	original := appImage().WriteLayout(t, t.TempDir(), "in")
	for from, input := range everyTransport(t) {
		skopeoCopy(t, original, input)
		for to, out := range everyTransport(t) {
			t.Run(string(from+to), func(t *testing.T) {
				digest := extend(t, input, out, newApp(t))
				var seen struct {
					Digest string
					Layers []string
				}
				inspected := testenv.Output(t, "skopeo", "inspect", "--tls-verify=false", out)
				check(t, json.Unmarshal([]byte(inspected), &seen))
				want(t, len(seen.Layers), 3)
				want(t, seen.Digest == digest, to != dockerArchive)
				copied := "oci:" + t.TempDir() + ":copy"
				skopeoCopy(t, out, copied)
				want(t, list(t, umociUnpack(t, copied)), withNewApp)
				if to == ociLayout {
					want(t, list(t, umociUnpack(t, out)), withNewApp)
				}
			})
		}
	}
}

func TestDockerListKeepsItsTypes(t *testing.T) {
	needPeers(t)
	layout, remote := t.TempDir(), "docker://"+imagetest.Registry(t)+"/app"
	index := imagetest.PutIndex(t, layout, platformImage(t, layout, "linux/arm64"), appImage().Put(t, layout))
	skopeoCopy(t, "--all", "--format=v2s2", imagetest.Tag(t, layout, "in", index), remote)
	extend(t, remote, remote+":fast", newApp(t))
	after := open(t, remote+":fast")
	want(t, after.top.MediaType, types.DockerManifestList)
	want(t, after.descriptor.MediaType, types.DockerManifestSchema2)
	want(t, after.manifest.Layers[2].MediaType, types.DockerLayer)

	extend(t, remote, "oci:"+layout+":fast", newApp(t))
	for _, out := range []string{remote + ":fast", "oci:" + layout + ":fast"} {
		copied := "oci:" + t.TempDir() + ":copy"
		skopeoCopy(t, "--all", out, copied)
		want(t, listImage(t, copied), withNewApp)
		skopeoCopy(t, "--override-arch=arm64", out, copied)
		want(t, list(t, umociUnpack(t, copied)), "for=linux/arm64")
	}
}

func TestUmociSeesTheSameRights(t *testing.T) {
	needPeers(t)
	program := file("bin/app", "old").WithMode(0o4750).WithOwner(70, 71).
		WithAttribute("security.capability", rawNetwork)
	input := layoutOf(t,
		entries{dir("bin").WithMode(0o710).WithOwner(5, 6), program}, entries{hardLink("b", "bin/app")})
	out := "oci:" + t.TempDir() + ":out"
	extend(t, input, out, newApp(t))
	before, after := umociUnpack(t, input), umociUnpack(t, out)
	want(t, list(t, after), "b=new bin/ bin/app=new")
	want(t, os.SameFile(stat(t, after, "b"), stat(t, after, "bin/app")), true)
	want(t, stat(t, after, "bin/app").Mode(), fs.ModeSetuid|0o750)
	for _, name := range []string{"bin", "bin/app"} {
		old, now := stat(t, before, name).Sys().(*syscall.Stat_t), stat(t, after, name).Sys().(*syscall.Stat_t)
		want(t, [3]uint32{now.Mode, now.Uid, now.Gid}, [3]uint32{old.Mode, old.Uid, old.Gid})
		want(t, now.Mtim, old.Mtim)
	}
	if os.Geteuid() == 0 {
		capability, err := xattr.Get(after+"/bin/app", "security.capability")
		check(t, err)
		want(t, string(capability), rawNetwork)
	}
}

func TestImageThatUmociBuilt(t *testing.T) {
	needPeers(t)
	layout, files := t.TempDir()+"/layout", filepath.Dir(hostFile(t, "1"))
	check(t, os.Link(files+"/content", files+"/twin"))
	check(t, os.Symlink("content", files+"/link"))
	umoci(t, "init", "--layout", layout)
	umoci(t, "new", "--image", layout+":in")
	umoci(t, "config", "--image", layout+":in", "--os=linux", "--architecture=amd64")
	umoci(t, "insert", "--image", layout+":in", files, "/a")
	umoci(t, "insert", "--image", layout+":in", files, "/b")
	umoci(t, "insert", "--image", layout+":in", "--whiteout", "/a/link")
	umoci(t, "insert", "--image", layout+":in", "--opaque", t.TempDir(), "/b")
	extend(t, "oci:"+layout+":in", "oci:"+layout+":out", Layer{Replace: map[string]string{"/a/twin": hostFile(t, "2")}})
	want(t, listImage(t, "oci:"+layout+":in"), "a/ a/content=1 a/twin=1 b/")
	want(t, list(t, umociUnpack(t, "oci:"+layout+":out")), "a/ a/content=2 a/twin=2 b/")
	want(t, listImage(t, layoutOf(t, imagetest.Folder(t, files))), list(t, files))
}
