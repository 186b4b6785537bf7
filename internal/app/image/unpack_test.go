package image

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/pkg/xattr"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
)

func special(name string, kind byte) imagetest.Entry {
	e := file(name, "")
	e.Typeflag = kind
	return e
}

func TestUnpackAppliesLayers(t *testing.T) {
	base := entries{dir("d"), file("d/a", "1"), dir("d/sub"), file("d/sub/b", "2")}
	merged := entries{dir("usr/lib"), file("usr/lib/old", "1"), symlink("lib", "usr/lib")}
	for name, c := range map[string]struct {
		layers layers
		want   string
	}{
		"no layer":              {nil, ""},
		"spellings of a name":   {layers{{dir("./"), file("./a", "1")}, {file("a", "2"), file("/b", "3")}}, "a=2 b=3"},
		"implied folders":       {layers{{file("x/y/z", "1")}}, "x/ x/y/ x/y/z=1"},
		"folders merge":         {layers{base, {dir("d/"), file("d/c", "3")}}, "d/ d/a=1 d/c=3 d/sub/ d/sub/b=2"},
		"whiteout of a file":    {layers{base, {file("d/.wh.a", "")}}, "d/ d/sub/ d/sub/b=2"},
		"whiteout of a folder":  {layers{base, {file(".wh.d", "")}}, ""},
		"whiteout of nothing":   {layers{{file("a", "1")}, {file("x/.wh.y", ""), file("a/.wh.b", "")}}, "a=1"},
		"whiteout of dots":      {layers{{file("d/a", "1")}, {file("d/.wh..", ""), file("d/.wh.", "")}}, "d/ d/a=1"},
		"whiteout in its layer": {layers{base, {file("d/a", "3"), file(".wh.d", "")}}, "d/ d/a=3"},
		"whiteout of a link":    {layers{merged, {file(".wh.lib", "")}}, "usr/ usr/lib/ usr/lib/old=1"},
		"whiteout under a link": {layers{merged, {file("lib/.wh.old", "")}}, "lib->usr/lib usr/ usr/lib/"},
		"opaque first":          {layers{base, {file("d/.wh..wh..opq", ""), file("d/c", "3")}}, "d/ d/c=3"},
		"opaque last": {
			layers{base, {file("d/sub/c", "3"), file("d/.wh..wh..opq", "")}}, "d/ d/sub/ d/sub/c=3"},
		"opaque root":       {layers{base, {file(".wh..wh..opq", ""), file("c", "3")}}, "c=3"},
		"file over folder":  {layers{base, {file("d", "3")}}, "d=3"},
		"link over folder":  {layers{base, {symlink("d", "e")}}, "d->e"},
		"folder over file":  {layers{{file("d", "1")}, {dir("d"), file("d/a", "2")}}, "d/ d/a=2"},
		"implied over file": {layers{{file("d", "1")}, {file("d/a", "2")}}, "d/ d/a=2"},
		"folder over link": {
			layers{merged, {dir("lib"), file("lib/a", "2")}}, "lib/ lib/a=2 usr/ usr/lib/ usr/lib/old=1"},
		"file over link":     {layers{{file("a", "1"), symlink("b", "a")}, {file("b", "2")}}, "a=1 b=2"},
		"file over one name": {layers{{file("a", "1"), hardLink("b", "a")}, {file("a", "2")}}, "a=2 b=1"},
		"link to itself":     {layers{{file("a", "1"), hardLink("a", "./a")}}, "a=1"},
		"beneath a link": {
			layers{merged, {file("lib/a", "2")}}, "lib->usr/lib usr/ usr/lib/ usr/lib/a=2 usr/lib/old=1"},
		"beneath an absolute link": {
			layers{{dir("var"), symlink("var/run", "/run")}, {file("var/run/a", "1")}},
			"run/ run/a=1 var/ var/run->/run"},
		"dots after a link": {
			layers{{dir("a/b"), symlink("l", "a/b"), symlink("m", "l/.."), file("m/f", "1")}},
			"a/ a/b/ a/f=1 l->a/b m->l/.."},
		"devices and pipes": {
			layers{{special("null", tar.TypeChar), hardLink("also", "null"), special("pipe", tar.TypeFifo)}}, "pipe"},
	} {
		t.Run(name, func(t *testing.T) { want(t, listImage(t, layoutOf(t, c.layers...)), c.want) })
	}
}

func TestUnpackReadsEachCompression(t *testing.T) {
	for _, kind := range []types.MediaType{types.OCILayer, types.OCILayerZStd, types.OCIUncompressedLayer} {
		image := imagetest.Image{Layers: layers{{file("a", "1")}, {}}, LayerType: kind}
		want(t, listImage(t, image.WriteLayout(t, t.TempDir(), "")), "a=1")
	}
}

func TestUnpackKeepsHardLinksAcrossLayers(t *testing.T) {
	_, root := unpack(t, layoutOf(t, entries{file("usr/a", "1"), symlink("l", "/usr")}, entries{hardLink("b", "l/a")}))
	want(t, os.SameFile(stat(t, root, "usr/a"), stat(t, root, "b")), true)
}

func TestUnpackKeepsTimes(t *testing.T) {
	_, root := unpack(t, layoutOf(t, entries{dir("d"), symlink("l", "d")}, entries{file("d/a", "1")}))
	for _, name := range []string{"d", "l", "d/a"} {
		want(t, stat(t, root, name).ModTime().Unix(), imagetest.Time().Unix())
	}
}

func TestUnpackSetsRights(t *testing.T) {
	_, root := unpack(t, layoutOf(t, entries{
		dir("data").WithMode(0o700).WithOwner(70, 71),
		dir("closed").WithMode(0o050),
		dir("tmp").WithMode(0o1777),
		file("closed/shadow", "1").WithMode(0),
		file("ping", "2").WithMode(0o4750).WithOwner(5, 6).WithAttribute("security.capability", rawNetwork),
	}, entries{file("closed/later", "3")}))
	var got []string
	for _, name := range []string{"data", "closed", "tmp", "closed/shadow", "ping"} {
		status := stat(t, root, name).Sys().(*syscall.Stat_t)
		got = append(got, fmt.Sprintf("%o %d", status.Mode&0o7777, status.Uid))
	}
	capability, _ := xattr.Get(filepath.Join(root, "ping"), "security.capability")
	if os.Geteuid() == 0 {
		want(t, strings.Join(got, ", "), "700 70, 50 0, 1777 0, 0 0, 4750 5")
		want(t, string(capability), rawNetwork)
		return
	}
	want(t, strings.Join(got, ", "), fmt.Sprintf("700 %d, 750 %[1]d, 1777 %[1]d, 400 %[1]d, 750 %[1]d", os.Geteuid()))
}

func TestUnpackStaysInItsFolder(t *testing.T) {
	home := t.TempDir()
	outside := filepath.Join(home, "outside")
	check(t, os.Mkdir(outside, 0o750))
	check(t, os.WriteFile(filepath.Join(outside, "sentinel"), []byte("safe"), 0o640))
	state := func() string {
		text := list(t, home)
		for _, name := range []string{"", "sentinel"} {
			status := stat(t, outside, name).Sys().(*syscall.Stat_t)
			text += fmt.Sprint(" ", status.Mode, status.Uid, status.Nlink, status.Mtim, status.Ctim)
		}
		return text
	}
	before := state()
	for _, out := range []string{"../outside", outside, "x/../../outside"} {
		way := symlink("way", out)
		for name, c := range map[string]struct {
			layers  layers
			refusal string
		}{
			"file":                   {layers: layers{{file(out+"/sentinel", "x"), file(out+"/new", "x")}}},
			"folder's mode":          {layers: layers{{dir(out).WithMode(0o777).WithOwner(9, 9)}}},
			"whiteout":               {layers: layers{{file(out+"/.wh.sentinel", ""), file(".wh...", "")}}},
			"file beneath a link":    {layers: layers{{way, file("way/sentinel", "x")}}},
			"file over a link":       {layers: layers{{symlink("a", out+"/sentinel")}, {file("a", "x")}}},
			"folder over a link":     {layers: layers{{way}, {dir("way/").WithMode(0o777)}}},
			"link over a folder":     {layers: layers{{dir("way").WithMode(0o777), file("way/sentinel", "x"), way}}},
			"whiteout under a link":  {layers: layers{{way}, {file("way/.wh.sentinel", "")}}},
			"opaque under a link":    {layers: layers{{way}, {file("way/.wh..wh..opq", "")}}},
			"link's owner":           {layers: layers{{way.WithOwner(9, 9)}}},
			"hard link to a link":    {layers: layers{{symlink("a", out+"/sentinel"), hardLink("b", "a")}}},
			"hard link":              {layers{{hardLink("a", out+"/sentinel")}}, "no file in the image"},
			"hard link under a link": {layers{{way, hardLink("a", "way/sentinel")}}, "no file in the image"},
		} {
			t.Run(name, func(t *testing.T) {
				root := filepath.Join(home, "root")
				err := open(t, layoutOf(t, c.layers...)).Unpack(t.Context(), root)
				if c.refusal == "" {
					check(t, err)
				} else {
					wantError(t, err, c.refusal)
				}
				check(t, os.RemoveAll(root))
				want(t, state(), before)
			})
		}
	}
}

func TestUnpackRefusesBadLayers(t *testing.T) {
	for refusal, layer := range map[string]entries{
		"too many levels of symbolic links": {symlink("a", "b"), symlink("b", "a"), file("a/x", "")},
		"/a is not a folder":                {file("a", ""), file("a/b", "")},
		"the root is not a folder":          {symlink(".", "x")},
		"no file in the image":              {dir("d"), hardLink("a", "d")},
		"unknown tar type":                  {special("a\nb", 'Z')},
		"file name too long":                {file(strings.Repeat("a/", 3000)+"b", "")},
	} {
		root := filepath.Join(t.TempDir(), "root")
		wantError(t, open(t, layoutOf(t, layer)).Unpack(t.Context(), root), refusal)
		_, err := os.Lstat(root)
		want(t, os.IsNotExist(err), true)
	}
}

func TestUnpackLeavesAFolderWithFiles(t *testing.T) {
	root := filepath.Dir(hostFile(t, "mine"))
	wantError(t, open(t, layoutOf(t)).Unpack(t.Context(), root), "file exists")
	want(t, list(t, root), "content=mine")
}

func TestDigestsAreChecked(t *testing.T) {
	for _, kind := range []types.MediaType{types.OCILayer, types.OCIUncompressedLayer} {
		for position := range 3 { // the manifest, the configuration and the layer
			layout := t.TempDir()
			name := imagetest.Image{Layers: layers{{file("a", "1")}}, LayerType: kind}.WriteLayout(t, layout, "")
			path := filepath.Join(layout, blobPath(open(t, name).ownBlobs()[position].Digest))
			content, err := os.ReadFile(path)
			check(t, err)
			content[len(content)/4] ^= 1
			check(t, os.WriteFile(path, content, fs.ModePerm))
			i, err := Open(t.Context(), name, "", t.TempDir())
			if err == nil {
				err = i.Unpack(t.Context(), t.TempDir())
			}
			wantError(t, err, "is damaged")
		}
	}
}

func TestUncompressedDigestIsChecked(t *testing.T) {
	image := imagetest.Image{Layers: layers{{file("a", "1")}}, Extra: map[string]json.RawMessage{
		"rootfs": json.RawMessage(`{"type":"layers","diff_ids":["sha256:` + strings.Repeat("0", 64) + `"]}`),
	}}
	err := open(t, image.WriteLayout(t, t.TempDir(), "")).Unpack(t.Context(), t.TempDir())
	wantError(t, err, "that the configuration states")
}
