package report

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// contentOf returns a content whose functions have details of about a thousand bytes each.
func contentOf(functions int) Content {
	var order []int
	for i := range functions {
		order = append(order, i)
	}
	return newContent("overview", slices.Repeat([]string{strings.Repeat("x", 1000)}, functions), order)
}

func TestModulesShareThePageByTheirTime(t *testing.T) {
	modules := []Module{
		{Share: 0.3, Content: contentOf(2000)},
		{Share: 0.5, Content: contentOf(10)},
		{Share: 0.1, Refused: "is odd"},
		{Share: 0.1, Content: contentOf(2000)},
	}
	const pageSize = 1_000_000
	got := fitContents(modules, pageSize)
	if !bytes.Equal(got[1], modules[1].Content) || len(got[2]) > 0 {
		t.Errorf("the small module has %d bytes, and the refused one %d", len(got[1]), len(got[2]))
	}
	if ratio := float64(len(got[0])) / float64(len(got[3])); ratio < 2.9 || ratio > 3.1 {
		t.Errorf("three times the share gets %.1f times the room", ratio)
	}
	if size := len(slices.Concat(got...)); size > pageSize || size < 0.85*pageSize {
		t.Errorf("the contents have %d bytes in a page of %d", size, pageSize)
	}
}

func TestContentIsCutAtALineAndKeepsItsFirstFunction(t *testing.T) {
	content := newContent("overview", []string{"aaa", "bbb", "", "ddd"}, []int{1, 3, 2, 0})
	for room, want := range map[int]string{
		0:   "overview\n1 bbb\n",
		17:  "overview\n1 bbb\n3 ddd\n",
		100: "overview\n1 bbb\n3 ddd\n0 aaa\n",
	} {
		if got := string(content.cutTo(room)); got != want {
			t.Errorf("in %d bytes: got %q, want %q", room, got, want)
		}
	}
}

func TestScriptsAreNotRepeatedForEachModule(t *testing.T) {
	size := func(modules int) int {
		page, err := Application{Modules: slices.Repeat([]Module{{Content: contentOf(1)}}, modules)}.Render(Terms{})
		if err != nil {
			t.Fatal(err)
		}
		return len(page)
	}
	if added := size(11) - size(1); added > 12_000 {
		t.Errorf("ten modules of a thousand bytes add %d", added)
	}
}
