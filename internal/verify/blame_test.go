package verify_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify"
)

func together(corruptions ...corruption) corruption {
	return func(file []byte) {
		for _, c := range corruptions {
			c(file)
		}
	}
}

func TestViolationNamesEveryFunctionThatFails(t *testing.T) {
	t.Parallel()
	p := newPair(t, false, "-fno-reorder-blocks-and-partition")
	main, choose := p.symbol("main"), p.symbol("_Z6choosei")
	immediateOf := func(function uint64) corruption {
		in := p.find(func(in instruction) bool {
			return in.kind == origin.Copied && in.ImmLen > 0 && p.oldStart(in) == function
		})
		return p.add(in.last(), 1)
	}
	entry := p.at(p.after.Section(origin.TableSection).Addr, func(b []byte) { copy(b[:4], b[4:8]) })
	stack := p.executableStack()

	for name, c := range map[string]struct {
		corruption
		want []uint64
	}{
		"one copy":             {immediateOf(choose), []uint64{choose}},
		"two copies":           {together(immediateOf(main), immediateOf(choose)), []uint64{main, choose}},
		"two patches":          {together(p.add(main+1, 1), p.add(choose+1, 1)), []uint64{main, choose}},
		"a table":              {entry, []uint64{choose}},
		"a header":             {stack, nil},
		"old code and a copy":  {together(p.add(choose+7, 1), immediateOf(main)), nil},
		"old data and a patch": {together(p.add(p.before.Section(".rodata").Addr, 1), p.add(main+1, 1)), nil},
	} {
		slices.Sort(c.want)
		_, err := p.check(c.corruption)
		var v *verify.Violation
		if !errors.As(err, &v) {
			t.Errorf("changing %s gives %v", name, err)
		} else if !slices.Equal(v.Functions, c.want) {
			t.Errorf("changing %s blames %#x, want %#x (%v)", name, v.Functions, c.want, err)
		}
	}
}
