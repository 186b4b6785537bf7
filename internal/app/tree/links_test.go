package tree

import (
	"os"
	"strings"
	"testing"
)

func TestLinksMeanTheSameAnywhere(t *testing.T) {
	top := enter(t)
	lay(t, "app/bin/x=x", "app/lib/y=y", "real/z=z", "alias -> app", "etc/choice -> ../real/z",
		"etc/back -> "+top+"/app/lib/y", "app/real -> ../real", "app/here -> .", "apple=a", "etc/loop -> loop")
	cases := []struct{ target, want string }{
		{"x", "x"},
		{".././bin//x", ".././bin//x"},
		{"missing", "missing"},
		{"../real/z", "../real/z"}, // through a link that is itself rewritten
		{"TOP/app/bin/x", "x"},
		{"TOP/app/lib/y", "../lib/y"},
		{"TOP/app/lib/missing", "../lib/missing"},
		{"TOP/app", ".."},
		{"TOP/app/bin", "."},
		{"TOP/alias/lib/y", "../lib/y"},
		{"../../app/lib/y", "../lib/y"},
		{"../../etc/back", "../lib/y"},
		{"../real/../app/lib/y", "../lib/y"},
		{"../../etc/choice", "TOP/etc/choice"},
		{"../../etc/loop", "TOP/etc/loop"},
		{"../../missing/../z", "TOP/missing/../z"},
		{"../here/../apple", "TOP/apple"},
		{"../..", "TOP"},
		{"TOP/app/../apple", "TOP/apple"},
		{"TOP/etc/choice", "TOP/etc/choice"},
		{"/proc/self/cwd/app/bin/x", "/proc/self/cwd/app/bin/x"},
	}
	name := func(i int) string { return "bin/link" + string(rune('a'+i)) }
	for i, c := range cases {
		lay(t, "app/"+name(i)+" -> "+strings.ReplaceAll(c.target, "TOP", top))
	}
	write(t, read(t, "app"), "far/away/out", nil)
	for i, c := range cases {
		got, err := os.Readlink("far/away/out/" + name(i))
		if got = strings.ReplaceAll(got, top, "TOP"); err != nil || got != c.want {
			t.Errorf("a link to %s becomes one to %s (%v), want %s", c.target, got, err, c.want)
		}
		before, _ := os.ReadFile("app/" + name(i))
		after, _ := os.ReadFile("far/away/out/" + name(i))
		if string(before) != string(after) {
			t.Errorf("a link to %s led to %q, and now leads to %q", c.target, before, after)
		}
	}
}

func TestAnImageKeepsItsLinks(t *testing.T) {
	top := enter(t)
	links := []string{"a -> " + top + "/root/b", "b -> ../../c"}
	lay(t, "root/"+links[0], "root/"+links[1])
	tree, err := ReadRoot(t.Context(), "root")
	check(t, err)
	write(t, tree, "out", nil)
	wantList(t, listing(t, "out"), links...)
}
