package cfg

import "github.com/temper-opt/temper/internal/base/rawjson"

type jsonGraph struct {
	Name   string      `json:"name,omitzero"`
	Blocks []jsonBlock `json:"blocks"`
	Edges  []jsonEdge  `json:"edges"`
}

type jsonBlock struct {
	Size     int     `json:"size"`
	Instrs   int     `json:"instrs,omitzero"`
	Count    *uint64 `json:"count,omitzero"`
	Unlikely bool    `json:"unlikely,omitzero"`
	Exit     bool    `json:"exit,omitzero"`
}

type jsonEdge struct {
	From     int      `json:"from"`
	To       int      `json:"to"`
	Count    *uint64  `json:"count,omitzero"`
	Prob     *float64 `json:"prob,omitzero"`
	Unlikely bool     `json:"unlikely,omitzero"`
}

// MarshalJSON returns the graph as one line of the input of `temper graph`. What is unknown is left out.
func (g Graph) MarshalJSON() ([]byte, error) {
	out := jsonGraph{Name: g.Name, Blocks: make([]jsonBlock, len(g.Blocks)), Edges: make([]jsonEdge, len(g.Edges))}
	for i, b := range g.Blocks {
		count := ifKnown(b.Count.Value, b.Count.Known)
		out.Blocks[i] = jsonBlock{Size: b.Size, Instrs: b.Instrs, Count: count, Unlikely: b.Unlikely, Exit: b.Exit}
	}
	for i, e := range g.Edges {
		count := ifKnown(e.Count.Value, e.Count.Known)
		prob := ifKnown(e.Prob.Value, e.Prob.Known)
		out.Edges[i] = jsonEdge{From: e.From, To: e.To, Count: count, Prob: prob, Unlikely: e.Unlikely}
	}
	return rawjson.Marshal(out)
}

func ifKnown[T uint64 | float64](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}
