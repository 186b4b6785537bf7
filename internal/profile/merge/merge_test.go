package merge

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/bolt"
)

func sumOf(parts ...profile.Part) []profile.Part {
	var sum Sum
	for _, part := range parts {
		sum.Add(part)
	}
	return sum.Parts
}

func fdata(t *testing.T, weight float64, text string) profile.Part {
	t.Helper()
	r, err := bolt.ReadFdata(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return profile.Part{Weight: weight, Recording: r}
}

func recorded(modules ...*profile.Module) profile.Part {
	return profile.Part{Weight: 1, Recording: &profile.Recording{Modules: modules}}
}

func TestRecordingsAddByKindAndWeight(t *testing.T) {
	got := sumOf(
		fdata(t, 2, "1 f 1 1 g 0 0 10"),
		fdata(t, 2, "no_lbr a\n1 f 1 3"),
		fdata(t, 2, "1 h 0 0 [unknown] 0 0 1\n1 g 2 1 f 6 0 4\n1 f 1 1 g 0 0 5"),
		fdata(t, 1, "1 f 1 1 g 0 0 7"),
		fdata(t, 2, "no_lbr a b\n1 g 0 1\n1 f 1 3"),
	)
	want := []profile.Part{
		fdata(t, 2, "1 f 1 1 g 0 0 15\n1 h 0 0 [unknown] 0 0 1\n1 g 2 1 f 6 0 4"),
		fdata(t, 2, "no_lbr a b\n1 f 1 6\n1 g 0 1"),
		fdata(t, 1, "1 f 1 1 g 0 0 7"),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCountsAddByBuildAndWeight(t *testing.T) {
	counted := func(weight float64, build byte, count uint64) profile.Part {
		return profile.Part{Weight: weight, Profile: &profile.Profile{
			Program:   profile.Program{Build: [16]byte{build}},
			Functions: []profile.Function{{Blocks: []profile.Block{{Count: cfg.Known(count)}}}},
		}}
	}
	got := sumOf(counted(2, 1, 10), counted(2, 2, 20), counted(1, 1, 30), counted(2, 1, 5))
	if want := []profile.Part{counted(2, 1, 15), counted(2, 2, 20), counted(1, 1, 30)}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestModulesAddByIdentity(t *testing.T) {
	module := func(path string, id byte, space profile.Space, count uint64) *profile.Module {
		m := profile.NewModule(path, []byte{id}, space)
		m.Callers[1], m.Runs[profile.Pair{From: 1, To: 2}] = count, count
		for line := range int32(2) {
			frames := []profile.Frame{{Function: "f", Line: line}}
			m.Sources = append(m.Sources, profile.Source{Place: 1, Frames: frames, Samples: count, Callers: count})
		}
		return m
	}
	others := []*profile.Module{
		module("q", 1, profile.FileOffsets, 1),
		module("p", 2, profile.FileOffsets, 1),
		module("p", 1, profile.Addresses, 1),
	}
	same := func(count uint64) *profile.Module { return module("p", 1, profile.FileOffsets, count) }
	got := sumOf(recorded(same(1)), recorded(others...), recorded(same(2)))
	want := recorded(slices.Insert(others, 0, same(3))...)
	if !reflect.DeepEqual(got, []profile.Part{want}) {
		t.Errorf("got %+v", got)
	}
}

func TestOutlinesAddIfTheyAgree(t *testing.T) {
	block := func(id int32, instrs uint32, count uint64, callees ...string) profile.OutlineBlock {
		b := profile.OutlineBlock{ID: id, Instrs: instrs, Samples: count, Entered: count}
		b.Successors = []profile.OutlineEdge{{To: 1, Count: count}}
		for _, callee := range callees {
			b.Calls = append(b.Calls, profile.OutlineCall{Callee: callee, Count: count})
		}
		return b
	}
	outline := func(entered uint64, blocks ...profile.OutlineBlock) profile.Outline {
		return profile.Outline{Name: "f", Entered: entered, AllBlocks: 3, Blocks: blocks}
	}
	part := func(o profile.Outline) profile.Part { return recorded(&profile.Module{Outlines: []profile.Outline{o}}) }
	got := sumOf(
		part(outline(1, block(2, 5, 1, "g"))),
		part(outline(7, block(2, 6, 7))),
		part(outline(2, block(0, 4, 2), block(2, 5, 2, "g", "h"))),
	)
	both := block(2, 5, 3, "g", "h")
	both.Calls[1].Count = 2
	want := []profile.Outline{outline(3, block(0, 4, 2), both), outline(7, block(2, 6, 7))}
	if got := got[0].Recording.Modules[0].Outlines; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
