package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
)

// TestMain hides the developer's own logins, and the credential helpers that they name.
func TestMain(m *testing.M) {
	for _, name := range []string{"HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "DOCKER_CONFIG"} {
		if err := os.Setenv(name, "/nonexistent"); err != nil {
			panic(err)
		}
	}
	if err := os.Unsetenv("REGISTRY_AUTH_FILE"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type (
	entries = imagetest.Layer
	layers  = []imagetest.Layer
)

var (
	file     = imagetest.File
	dir      = imagetest.Dir
	symlink  = imagetest.Symlink
	hardLink = imagetest.HardLink
)

// rawNetwork is the value of security.capability for cap_net_raw=ep.
const rawNetwork = "\x01\x00\x00\x02\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got the error %v, want one line with %q", err, part)
	}
}

func want[T comparable](t *testing.T, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("got:\n%v\nwant:\n%v", got, wanted)
	}
}

func layoutOf(t *testing.T, all ...entries) string {
	t.Helper()
	return imagetest.Image{Layers: all}.WriteLayout(t, t.TempDir(), "in")
}

// appImage has the program that newApp replaces.
func appImage() imagetest.Image {
	return imagetest.Image{Layers: layers{{dir("bin"), file("bin/app", "old")}, {file("data", "kept")}}}
}

func newApp(t *testing.T) Layer {
	t.Helper()
	return Layer{Replace: map[string]string{"/bin/app": hostFile(t, "new")}, Comment: "faster"}
}

const withNewApp = "bin/ bin/app=new data=kept"

func hostFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "content")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func open(t *testing.T, name string) *Image {
	t.Helper()
	i, err := Open(t.Context(), name, "", t.TempDir())
	check(t, err)
	return i
}

func unpack(t *testing.T, name string) (_ *Image, root string) {
	t.Helper()
	i, root := open(t, name), filepath.Join(t.TempDir(), "root")
	check(t, i.Unpack(t.Context(), root))
	return i, root
}

func extend(t *testing.T, from, to string, layer Layer) (digest string) {
	t.Helper()
	i, _ := unpack(t, from)
	check(t, i.CheckDestination(t.Context(), to))
	digest, err := i.Write(t.Context(), to, layer)
	check(t, err)
	return digest
}

// list describes a folder as in "bin/ bin/app=content lib->usr/lib".
func list(t *testing.T, root string) string {
	t.Helper()
	var names []string
	check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		switch found.Type() {
		case fs.ModeDir:
			name += "/"
		case fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(root, name))
			check(t, err)
			name += "->" + target
		case 0:
			content, err := os.ReadFile(filepath.Join(root, name))
			check(t, err)
			name += "=" + string(content)
		}
		names = append(names, name)
		return nil
	}))
	return strings.Join(names, " ")
}

func listImage(t *testing.T, name string) string {
	t.Helper()
	_, root := unpack(t, name)
	return list(t, root)
}

func stat(t *testing.T, parts ...string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(filepath.Join(parts...))
	check(t, err)
	return info
}

// topLayer describes each header of an image's last layer in one line.
func topLayer(t *testing.T, name string) string {
	t.Helper()
	i := open(t, name)
	blob, err := i.blobs.document(t.Context(), i.manifest.Layers[len(i.manifest.Layers)-1])
	check(t, err)
	plain, err := decompress(bytes.NewReader(blob))
	check(t, err)
	var lines []string
	for archive := tar.NewReader(plain); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return strings.Join(lines, "\n")
		}
		check(t, err)
		line := fmt.Sprintf("%s %o %d:%d %d", h.Name, h.Mode, h.Uid, h.Gid, h.ModTime.Unix())
		if h.Typeflag == tar.TypeLink {
			line += " link to " + h.Linkname
		}
		if attributes := inodeOf(h).attributes; attributes != nil {
			line += strings.ReplaceAll(fmt.Sprintf(" %q", attributes), xattrPrefix, "")
		}
		lines = append(lines, line)
	}
}
