package report

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
)

// detail is what the page unpacks when a function is chosen.
type detail struct {
	Blocks    []block   `json:"blocks"`
	Edges     []edge    `json:"edges"`
	Sampled   bool      `json:"sampled"`
	Inference inference `json:"inference"`
	Texts     []string  `json:"texts"`
	Old       []run     `json:"old"`
	New       []run     `json:"new"`
}

// counts is those of a block or an edge. Each is nil where it is unknown.
type counts struct {
	Measured *uint64 `json:"measured,omitempty"`
	Inferred *uint64 `json:"inferred,omitempty"`
}

type block struct {
	counts
	Samples uint64 `json:"samples,omitempty"`
	Table   bool   `json:"table,omitempty"`
	Pad     bool   `json:"pad,omitempty"`
	// Trivial marks a block of nothing but padding or a jump, which a copy may not need.
	Trivial bool `json:"trivial,omitempty"`
}

type edge struct {
	counts
	From int32 `json:"from"`
	To   int32 `json:"to"`
}

func known(c *cfg.Count) *uint64 {
	if !c.Known {
		return nil
	}
	return &c.Value
}

func isTrivial(b *lift.Block) bool {
	branchSize := b.Len - b.Body
	return b.Size <= branchSize && (b.Ending == lift.Falls || b.Ending == lift.Jumps)
}

func describe(w *written, f *function) *detail {
	l := newLister(w, f)
	d := &detail{Blocks: []block{}, Edges: []edge{}, Sampled: f.samples != nil, Inference: measureInference(f)}
	d.Old = l.oldOrder()
	d.New = l.newOrder()
	d.Texts = l.texts // of both listings
	if f.graph == nil {
		return d
	}
	for i, lifted := range f.graph.Blocks {
		b := block{Table: lifted.Ending == lift.Selects, Trivial: isTrivial(&lifted)}
		if f.measured != nil {
			b.Measured = known(&f.measured.Blocks[i])
		}
		if f.inferred != nil {
			b.Inferred = known(&f.inferred.Blocks[i])
		}
		if f.samples != nil {
			b.Samples = f.samples[i]
		}
		d.Blocks = append(d.Blocks, b)
	}
	for i, lifted := range f.graph.Edges {
		if lifted.Kind == lift.Land && lifted.To != lift.Outside {
			d.Blocks[lifted.To].Pad = true
		}
		if lifted.From == lift.Outside || lifted.To == lift.Outside {
			continue
		}
		e := edge{From: lifted.From, To: lifted.To}
		if f.measured != nil {
			e.Measured = known(&f.measured.Edges[i])
		}
		if f.inferred != nil {
			e.Inferred = known(&f.inferred.Edges[i])
		}
		d.Edges = append(d.Edges, e)
	}
	return d
}

// detailOrder lists the functions by their claim to details. The hottest come first, but after all that the selection
// allows, so that a selection can bring any into view.
func detailOrder(functions []*function) []int {
	var allowed, others []int
	for i, f := range functions {
		if f.skip == ruledOut {
			others = append(others, i)
		} else {
			allowed = append(allowed, i)
		}
	}
	return slices.Concat(allowed, others)
}

// packDetails returns the details of each function, which are empty for those that do not fit in room.
func packDetails(ctx context.Context, w *written, functions []*function, room int) ([]string, error) {
	const batchSize = 64 // bounds the work that is wasted on those that do not fit
	order, details := detailOrder(functions), make([]string, len(functions))
	for batch := range slices.Chunk(order, batchSize) {
		packed := make([]string, len(batch))
		err := w.program.Workers.Each(ctx, len(batch), func() func(int) error {
			var p packer
			return func(i int) (err error) {
				packed[i], err = pack(&p, describe(w, functions[batch[i]]))
				return err
			}
		})
		if err != nil {
			return nil, err
		}
		for i, index := range batch {
			room -= len(packed[i])
			if room < 0 && index != order[0] {
				return details, nil
			}
			details[index] = packed[i]
		}
	}
	return details, nil
}
