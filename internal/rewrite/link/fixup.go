package link

import (
	"context"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// writeCode puts each fragment in its place, and fills in its fixups there.
func (p *placement) writeCode(ctx context.Context, workers *parallel.Budget, t target.Target) error {
	return workers.Each(ctx, len(p.copies), func() func(int) error {
		return func(i int) error {
			for area := range plan.Areas {
				p.writeFragment(t, &p.copies[i], area)
			}
			return nil
		}
	})
}

func (p *placement) writeFragment(t target.Target, c *placedCopy, area plan.Area) {
	f, section, addr := &c.Fragments[area], p.areas[area], c.addrs[area]
	offset := addr - section.Addr
	lead, _ := c.margins(area)
	copy(section.Data[offset-lead:], t.AppendNops(nil, int(lead)))
	code := section.Data[offset:]
	copy(code, f.Code)
	for _, fixup := range f.Fixups {
		to := p.resolve(c, fixup.To)
		if fixup.Field.Kind == target.Branch26 {
			to = p.veneers.wayTo(addr+uint64(fixup.Field.At), to)
		}
		t.Apply(code, addr, fixup.Field, to)
	}
}

// writeJumpTables fills the private tables.
func (p *placement) writeJumpTables() {
	var encoded []byte
	for i := range p.copies {
		c := &p.copies[i]
		for j, table := range c.Tables {
			encoded = encoded[:0]
			for _, entry := range table.Entries {
				offset := int64(p.resolve(c, entry)-table.Origin) >> table.Shift
				encoded = wire.AppendFixed(encoded, uint64(offset), table.EntrySize())
			}
			copy(p.tables.Data[c.tableAddrs[j]-p.tables.Addr:], encoded)
		}
	}
}
