package verify

import (
	"context"

	"github.com/temper-opt/temper/internal/object/origin"
)

// inlinedCall is what the origin map claims of one context.
type inlinedCall struct {
	origin.Context
	outermost uint64         // the old address of the call that was not itself inlined
	openings  []frameOpening // known once the copies are checked
	endings   []int32        // the spans after which the caller goes on
}

// inlinedCalls indexes the contexts. Of those that are interchangeable, the spans then have only the first.
type inlinedCalls struct {
	calls     []inlinedCall // by context, and empty at NoContext
	contextOf map[origin.Context]origin.ContextID
}

// indexContexts shows that the origin map is for this machine, and that each span of an inlined call has a context.
func (c *checker) indexContexts(context.Context) error {
	if c.origins.Machine != c.arch.Machine {
		return violation(BadOriginMap, 0, "it is for another machine")
	}
	first := c.mergeContexts()
	spans := c.origins.Spans
	for i := range spans {
		span := &spans[i]
		span.Context = first[span.Context]
		if span.Kind == origin.Veneer && c.arch.VeneerScratch == 0 {
			return violation(BadOriginMap, uint64(span.New), "it has a veneer, which this machine never needs")
		}
		if span.Kind != origin.OpensFrame && !endsInlinedCall(span.Kind) {
			continue
		}
		id, ok := c.contextOf[origin.Context{Call: span.Old, Parent: span.Context}]
		if !ok {
			return violation(BadOriginMap, uint64(span.New), "its inlined call has no context")
		}
		precedesRest := span.Kind == origin.ClosesFrame && spans[i+1].Kind == origin.CallsRest
		if span.Kind != origin.OpensFrame && !precedesRest {
			c.calls[id].endings = append(c.calls[id].endings, int32(i))
		}
	}
	return nil
}

// mergeContexts returns, for each context, the first that has the same call and parent.
func (c *checker) mergeContexts() []origin.ContextID {
	first := make([]origin.ContextID, len(c.origins.Contexts)+1)
	c.calls = make([]inlinedCall, len(first))
	c.contextOf = make(map[origin.Context]origin.ContextID, len(first))
	for i, claim := range c.origins.Contexts {
		id := origin.ContextID(i + 1)
		claim.Parent = first[claim.Parent]
		if earlier, ok := c.contextOf[claim]; ok {
			first[id] = earlier
			continue
		}
		first[id], c.contextOf[claim] = id, id
		c.calls[id] = inlinedCall{Context: claim, outermost: c.ownerOf(uint64(claim.Call), claim.Parent)}
	}
	return first
}

// ownerOf returns an address in the function whose copy holds code with this origin and context.
func (c *checker) ownerOf(old uint64, id origin.ContextID) uint64 {
	if id == origin.NoContext {
		return old
	}
	return c.calls[id].outermost
}

func (c *checker) ownerOfSpan(span origin.Span) uint64 {
	return c.ownerOf(span.Described(), span.Context)
}

// calleeContext returns the context that an instruction opens or ends.
func (c *checker) calleeContext(in *newInstruction) origin.ContextID {
	return c.contextOf[origin.Context{Call: uint32(in.old), Parent: in.context}]
}

// endsInlinedCall reports whether spans of a kind take control out of an inlined frame, to the caller's context.
func endsInlinedCall(kind origin.Kind) bool {
	return kind == origin.ClosesFrame || kind == origin.CallsRest || kind == origin.CallsThunk
}

// replacesCall reports whether spans of a kind are part of an inlined call with a frame, or of a promoted one.
func replacesCall(kind origin.Kind) bool {
	return kind == origin.OpensFrame || endsInlinedCall(kind) || kind == origin.TestsTarget || kind == origin.Promoted
}
