package image

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
)

func TestCheckDerivedAcceptsWhatWriteWrites(t *testing.T) {
	input := layoutOf(t, entries{file("bin/app", "old").WithAttribute("security.ima", "x"), hardLink("b", "bin/app")})
	out := "docker-archive:" + t.TempDir() + "/out.tar"
	layer := newApp(t)
	layer.Create = []string{"/var/counts/app"}
	extend(t, input, out, layer)
	original, _ := unpack(t, input)
	other, _ := unpack(t, out)
	check(t, original.CheckDerived(other))
	check(t, original.CheckDerived(original))
	wantError(t, other.CheckDerived(original), "the same layers")
}

func TestCheckDerivedNamesTheDifference(t *testing.T) {
	base := entries{file("a", "1"), file("b", "1"), hardLink("c", "b"), symlink("l", "a")}
	original, _ := unpack(t, layoutOf(t, base))
	for difference, layer := range map[string]entries{
		"/a differs in its type":                {dir("a")},
		"/a differs in its mode":                {file("a", "1").WithMode(0o4644)},
		"/a differs in its owner":               {file("a", "1").WithOwner(0, 1)},
		"/a differs in its extended attributes": {file("a", "1").WithAttribute("user.x", "y")},
		"/l differs in its target":              {symlink("l", "b")},
		"/c differs in its hard links":          {file("b", "2")},
		"/b differs in its hard links":          {hardLink("a", "b")},
		"it lacks /a":                           {file(".wh.a", "")},
		"it adds /d/full":                       {file("d/full", "1").WithMode(0o666)},
		"it adds /empty":                        {dir("empty")},
		"it adds /link":                         {hardLink("link", "a")},
	} {
		other, _ := unpack(t, layoutOf(t, base, layer))
		wantError(t, original.CheckDerived(other), difference)
	}
	asOtherUser := imagetest.Image{Layers: layers{base}, Config: v1.Config{User: "nobody"}}
	other, _ := unpack(t, asOtherUser.WriteLayout(t, t.TempDir(), ""))
	wantError(t, original.CheckDerived(other), `its configuration differs in "config"`)
}
