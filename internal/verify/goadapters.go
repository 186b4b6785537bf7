package verify

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/object/gotables"
)

// A Go program's questions about a pc may go through adapters, as [gotables.Queries] explains. Then the record of an
// original stands for those of its pieces. That is right only if every such question takes that way, since a pc table
// of the one says nothing about a pc in the other.

// withoutGoAdapters returns the new Go functions that are pieces of copies.
func (c *checker) withoutGoAdapters(funcs []gotables.Func) []gotables.Func {
	return slices.DeleteFunc(slices.Clone(funcs), func(f gotables.Func) bool { return c.isGoAdapter(f.Entry) })
}

func (c *checker) isGoAdapter(addr uint64) bool {
	section := c.after.Section(gotables.AdapterSection)
	return section != nil && section.Contains(addr)
}

// checkGoAdapters shows that the adapters are the known code, that the numbers which they read name the originals,
// and that the askers run only in their old code. It lists the calls that checkOldCode must find aimed at them.
func (c *checker) checkGoAdapters(context.Context) error {
	section := c.after.Section(gotables.AdapterSection)
	if section == nil || c.oldGo == nil {
		return nil
	}
	queries, ok := c.oldGo.Queries()
	if !ok || len(c.newGo.Funcs) == len(c.oldGo.Funcs) {
		return violation(BadGoTable, section.Addr, "the runtime's look-ups cannot be adapted")
	}
	adapters, addr := map[uint64]uint64{}, section.Addr
	for _, lookup := range queries.Lookups {
		end, err := c.checkGoAdapter(lookup, addr)
		if err != nil {
			return err
		}
		adapters[lookup.Entry], addr = addr, end
	}
	if addr != section.Addr+section.Size {
		return violation(BadGoTable, addr, "the adapters do not fill their section")
	}
	c.adaptedCalls = map[uint64]bool{}
	for _, asker := range queries.Askers {
		if err := c.checkGoAsker(asker, adapters); err != nil {
			return err
		}
	}
	return c.checkStatedOriginals()
}

// checkGoAdapter checks the adapter at addr, and returns where it ends. It has no frame, so its record must have the
// values of the look-up's entry throughout.
func (c *checker) checkGoAdapter(lookup gotables.Lookup, addr uint64) (end uint64, err error) {
	size, ok := c.rules.ReadGoAdapter(c.after.From(addr), addr, c.oldGo, lookup)
	if !ok {
		return 0, violation(BadInstruction, addr, "it is not the adapter of a look-up")
	}
	f := c.newGo.Find(addr)
	if f == nil || f.Entry != addr || f.End != addr+size || f.Identity() != lookup.Identity() || f.Resume() != 0 ||
		!sameButForTree(f.FuncData(), lookup.FuncData()) || c.newGo.StatedOriginal(f) != lookup.Entry {
		return 0, violation(BadGoTable, addr, "its record differs from its look-up's")
	}
	for t := range max(f.Tables(), lookup.Tables()) {
		rows, want := c.newGo.Rows(f, t, nil), c.oldGo.Rows(lookup.Func, t, nil).At(0)
		if rows.At(0) != want || len(rows) > 0 && uint64(rows[0].End) != size {
			return 0, differentValue(t, addr)
		}
	}
	return f.End, nil
}

// checkGoAsker shows that each of an asker's calls of a look-up goes to its adapter.
func (c *checker) checkGoAsker(asker *gotables.Func, adapters map[uint64]uint64) error {
	if f := c.oldFunctionAt(asker.Entry); f == nil || f.pieces > 0 {
		return violation(BadGoTable, asker.Entry, "its copy would miss the adapters")
	}
	var now instruction
	for addr, end := asker.Entry, c.oldGo.CodeEnd(asker); addr < end; {
		old, ok := c.oldAt(addr)
		if !ok {
			return violation(BadInstruction, addr, "it does not decode, so a call of a look-up may follow")
		}
		if adapter, isLookup := adapters[old.target()]; isLookup && old.Flow.Direct() {
			if !now.decode(c.arch, c.after.From(addr), addr) || now.target() != adapter {
				return violation(BadPatch, addr, "it misses the adapter of its look-up")
			}
			c.adaptedCalls[addr] = true
		}
		addr = old.end()
	}
	return nil
}

func (c *checker) checkStatedOriginals() error {
	if gap := &c.newGo.Funcs[len(c.oldGo.Funcs)]; c.newGo.StatedOriginal(gap) != 0 {
		return violation(BadGoTable, gap.Entry, "the adapters would take data for a function")
	}
	for i := range c.copies {
		piece := &c.copies[i]
		if piece.goFunc == nil {
			continue
		}
		old := c.oldGo.Find(piece.spans[0].Described())
		if old == nil || c.newGo.StatedOriginal(piece.goFunc) != old.Entry {
			return violation(BadGoTable, piece.start, "the adapters would take it for a piece of another function")
		}
	}
	for i := len(c.oldGo.Funcs) + 1; i < len(c.newGo.Funcs); i++ {
		if f := &c.newGo.Funcs[i]; f.End == f.Entry {
			return violation(BadGoTable, f.Entry, "a new record covers no code")
		}
	}
	return nil
}
