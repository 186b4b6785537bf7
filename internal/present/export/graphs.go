// Package export writes a profile for other tools. The same profile always gives the same bytes.
package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
)

type jsonGraph struct {
	Name   string      `json:"name"`
	Blocks []jsonBlock `json:"blocks"`
	Edges  []jsonEdge  `json:"edges"`
}

type jsonBlock struct {
	Size   uint32  `json:"size"`
	Instrs uint32  `json:"instrs,omitempty"`
	Count  *uint64 `json:"count,omitempty"`
	Exit   bool    `json:"exit,omitempty"`
}

type jsonEdge struct {
	From  int32   `json:"from"`
	To    int32   `json:"to"`
	Count *uint64 `json:"count,omitempty"`
}

// Graphs returns the functions as the JSON Lines that `temper graph` reads. An unknown count is left out.
func Graphs(p *profile.Profile) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, f := range byAddress(p) {
		if err := encoder.Encode(graphOf(f)); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

func graphOf(f *profile.Function) jsonGraph {
	g := jsonGraph{Name: nameOf(f), Edges: []jsonEdge{}}
	for _, b := range f.Blocks {
		g.Blocks = append(g.Blocks, jsonBlock{Size: b.Size, Instrs: b.Instrs, Count: ifKnown(b.Count)})
	}
	for _, e := range f.Edges {
		switch {
		case e.From == profile.Outside:
		case e.To == profile.Outside:
			g.Blocks[e.From].Exit = true
		default:
			g.Edges = append(g.Edges, jsonEdge{e.From, e.To, ifKnown(e.Count)})
		}
	}
	return g
}

func ifKnown(c cfg.Count) *uint64 {
	if !c.Known {
		return nil
	}
	return &c.Value
}

// byAddress returns the records that have code, in an order that does not depend on that of the inputs.
func byAddress(p *profile.Profile) (functions []*profile.Function) {
	for i := range p.Functions {
		if f := &p.Functions[i]; len(f.Blocks) > 0 {
			functions = append(functions, f)
		}
	}
	slices.SortStableFunc(functions, func(a, b *profile.Function) int { return cmp.Compare(a.Addr, b.Addr) })
	return functions
}

func nameOf(f *profile.Function) string { return cmp.Or(f.Name, fmt.Sprintf("func_%x", f.Addr)) }
