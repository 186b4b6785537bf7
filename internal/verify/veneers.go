package verify

import (
	"context"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// checkVeneers shows that each veneer is one jump, which leads to the work of the old address that it stands for.
func (c *checker) checkVeneers(context.Context) error {
	for i, span := range c.origins.Spans {
		if span.Kind == origin.Veneer {
			c.blame(c.checkVeneer(uint64(span.New), int32(i)), uint64(span.Old))
		}
	}
	return nil
}

func (c *checker) checkVeneer(addr uint64, span int32) error {
	in, ok := c.newAt(addr, span)
	switch {
	case !ok, in.Flow != isa.Jump, in.end() != c.spanEnd(&in):
		return violation(BadInstruction, addr, "its veneer is not one jump")
	case c.isGoCode(in.old):
		return violation(BadGoTable, addr, "it is a veneer for Go code, whose runtime must know every pc")
	}
	c.entered.add(in.target()) // from wherever the veneer is used
	_, err := c.follow(transfer{kind: BadBranch, from: addr, to: addr, old: in.old, near: span})
	return err
}
