package export

import (
	"errors"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/layout"
)

// SymbolOrder returns the names of the functions that ran, one to a line, for lld's --symbol-ordering-file.
func SymbolOrder(p *profile.Profile) ([]byte, error) {
	functions := byAddress(p)
	order, err := layout.Functions(callGraph(functions), layout.FunctionOptions{Order: layout.FunctionsCDSort})
	if err != nil {
		return nil, err
	}
	var text []byte
	listed := map[string]bool{} // local functions may share a name, and lld warns of a repeat
	for _, i := range order {
		if name := functions[i].Name; name != "" && !listed[name] && !strings.ContainsAny(name, "\r\n") {
			text = append(text, name+"\n"...)
			listed[name] = true
		}
	}
	if len(text) == 0 {
		return nil, errors.New("no function that ran has a symbol; use the program as it was before it was stripped")
	}
	return text, nil
}

// callGraph gives each function its whole size, as a linker does not split one.
func callGraph(functions []*profile.Function) *layout.CallGraph {
	index := make(map[uint64]int, len(functions))
	for i, f := range functions {
		index[f.Addr] = i
	}
	g := &layout.CallGraph{}
	for i, f := range functions {
		offsets := make([]int, len(f.Blocks))
		size := 0
		for j, b := range f.Blocks {
			offsets[j] = size
			size += int(b.Size)
		}
		g.Functions = append(g.Functions, layout.Function{Size: size, Count: f.Blocks[0].Count.Value})
		add := func(block int32, target, count uint64) {
			if to, ran := index[target]; ran && count > 0 {
				g.Calls = append(g.Calls, layout.Call{From: i, To: to, Offset: offsets[block], Count: count})
			}
		}
		for _, call := range f.Calls {
			add(call.Block, call.Target, f.Blocks[call.Block].Count.Value)
		}
		for block, targets := range f.TargetsByBlock() {
			for _, target := range targets {
				add(block, target.Addr, target.Count)
			}
		}
		for _, e := range f.Edges {
			if e.From != profile.Outside && e.To == profile.Outside {
				add(e.From, e.Target, e.Count.Value)
			}
		}
	}
	return g
}
