package image

import (
	"fmt"
	"strings"
	"testing"
)

func TestReplacedFileKeepsItsHeaderAndAllNames(t *testing.T) {
	program := file("opt/db/server", "old").WithMode(0o6750).WithOwner(70, 71).
		WithAttribute("security.capability", rawNetwork).WithAttribute("security.ima", "hash")
	input := layoutOf(t,
		entries{dir("./").WithMode(0o555), dir("opt/db").WithOwner(70, 0).WithAttribute("user.a", "b"), program},
		entries{hardLink("opt-check", "opt/db/server"), hardLink("gone", "opt/db/server"), file("other", "old")},
		entries{file(".wh.gone", "")})
	out := "oci:" + t.TempDir()
	extend(t, input, out, Layer{Replace: map[string]string{"/opt-check": hostFile(t, "new")}})
	want(t, topLayer(t, out), fmt.Sprintf(`./ 555 0:0 1600000000
opt/ 755 0:0 0
opt/db/ 755 70:0 1600000000 map["user.a":"b"]
opt/db/server 6750 70:71 1600000000 map["security.capability":%q]
opt-check 6750 70:71 1600000000 link to opt/db/server map["security.capability":%[1]q]`, rawNetwork))
	want(t, listImage(t, out), "opt/ opt/db/ opt/db/server=new opt-check=new other=old")
}

func TestCreatedFilesFollowLinks(t *testing.T) {
	input := layoutOf(t, entries{dir("var"), symlink("var/run", "/run"), dir("run"), dir("tmp").WithMode(0o1777)})
	out := "oci:" + t.TempDir()
	extend(t, input, out, Layer{Create: []string{"/var/run/a/b/one", "/tmp/two", "/var/run/a/b/three"}})
	want(t, topLayer(t, out), `run/ 755 0:0 1600000000
run/a/ 755 0:0 0
run/a/b/ 777 0:0 0
run/a/b/one 666 0:0 0
run/a/b/three 666 0:0 0
tmp/ 1777 0:0 1600000000
tmp/two 666 0:0 0`)
}

func TestBadLayersAreRefused(t *testing.T) {
	i, _ := unpack(t, layoutOf(t, entries{file("usr/a", "1"), hardLink("b", "usr/a"), symlink("l", "usr")}))
	one, two := hostFile(t, "one"), hostFile(t, "two")
	for _, c := range []struct {
		layer   Layer
		refusal string
	}{
		{Layer{Replace: map[string]string{"/missing": one}}, "not a regular file"},
		{Layer{Replace: map[string]string{"/l/a": one}}, "not a regular file"},
		{Layer{Replace: map[string]string{"/usr": one}}, "not a regular file"},
		{Layer{Replace: map[string]string{"/b": one + ".missing"}}, "no such file"},
		{Layer{Replace: map[string]string{"/b": one, "/usr/a": two}}, "has other content"},
		{Layer{Create: []string{"/l/a"}}, "already has a file"},
		{Layer{Create: []string{"/b/counts"}}, "/b is not a folder"},
		{Layer{Create: []string{"/b/more/counts"}}, "/b is not a folder"},
		{Layer{Create: []string{"/x", "/x/y"}}, "/x is not a folder"},
		{Layer{Create: []string{"/x/y", "/x"}}, "/x is not a folder"},
		{Layer{Create: []string{"/.wh.b"}}, "deletes a file"},
		{Layer{Create: []string{"counts"}}, "not absolute"},
	} {
		out := t.TempDir()
		_, err := i.Write(t.Context(), "oci:"+out, c.layer)
		wantError(t, err, c.refusal)
		want(t, list(t, out), "")
	}
}

func TestLongAndForeignNamesAreKept(t *testing.T) {
	name := strings.Repeat("é", 100) + "/" + strings.Repeat("x", 200)
	out := "oci:" + t.TempDir()
	input := layoutOf(t, entries{file(name, "old").WithOwner(3_000_000, 0)})
	extend(t, input, out, Layer{Replace: map[string]string{"/" + name: hostFile(t, "new")}})
	want(t, strings.HasSuffix(topLayer(t, out), name+" 644 3000000:0 1600000000"), true)
}
