package lift

// The proof of a dispatch rests on the graph, which in turn grows with each table. This file keeps the two in step.

// reviseDispatches finds the dispatches that the present graph proves, and reports whether they differ from
// those that it was built with. A load whose proof fails once is never tried again, so the rounds end.
func (b *builder) reviseDispatches(mayAdd bool) (changed bool) {
	old := map[int32]dispatch{}
	for _, d := range b.dispatches {
		old[d.load] = d
	}
	oldTables := len(b.tables)
	b.clearDispatches()
	b.findConstants()
	b.spilled = nil
	b.listWaysIn()
	for load, state := range b.loadsWithConstants {
		before, known := old[load]
		d, proved := b.matchDispatch(load, state)
		allowed := known && before.key == d.key || !known && mayAdd
		added := false
		if proved && allowed && !b.rejected[load] {
			added = b.addDispatch(&d)
		}
		if known && !added {
			b.reject(load)
		}
		differs := d.Guarded != before.Guarded || d.entries != before.entries || d.Table != before.Table
		if added != known || added && differs {
			changed = true
		}
	}
	for _, t := range b.tables {
		for _, target := range t.targets {
			b.markLeader(b.instrAt(target))
		}
	}
	return changed || len(b.tables) != oldTables
}

// loadsWithConstants yields each possible load of a table, with the constants that hold before it.
func (b *builder) loadsWithConstants(yield func(load int32, before constants) bool) {
	var space constantSpace
	var state constants // before the instruction at
	var at int32
	block := int32(Outside)
	for _, load := range b.loads {
		if b.instrs[load].block != block {
			block = b.instrs[load].block
			at = b.blocks[block].first
			state = space.copyOf(b.constants.atStart(block))
		}
		for ; at < load; at++ {
			b.applyToConstants(state, at)
		}
		if !yield(load, state) {
			return
		}
	}
}

// addDispatch gives a dispatch its table and keeps it, unless its block has one already or the table has no entry
// within the function.
func (b *builder) addDispatch(d *dispatch) bool {
	if n := len(b.dispatches); n > 0 && b.instrs[b.dispatches[n-1].load].block == b.instrs[d.load].block {
		return false
	}
	d.entries = b.mostEntries(d)
	key := d.key
	key.entries = d.entries
	index := b.tableFor(key)
	if index < 0 {
		return false
	}
	d.Table = index
	d.ChecksIndex = !b.indexIsBelow(d, len(b.tables[index].targets))
	d.Guarded = d.ChecksIndex || d.ChecksBase
	b.dispatches = append(b.dispatches, *d)
	return true
}

func (b *builder) clearDispatches() {
	b.dispatches = b.dispatches[:0]
	b.tables = b.tables[:0]
	if len(b.tableIndexes) > 0 {
		b.tableIndexes = map[tableKey]int32{}
	}
}

func (b *builder) reject(load int32) {
	if b.rejected == nil {
		b.rejected = map[int32]bool{}
	}
	b.rejected[load] = true
}

// rejectFlagReaders gives up the dispatches where a guard would change flags that are read later.
// Those from adding an offset to its origin do not count: they mean nothing in the original either.
func (b *builder) rejectFlagReaders() (changed bool) {
	var kept []dispatch
	for _, d := range b.dispatches {
		if d.ChecksIndex && b.flagsLiveAt(&d) {
			b.reject(d.load)
		} else {
			kept = append(kept, d)
		}
	}
	changed = len(kept) != len(b.dispatches)
	b.dispatches = kept
	return changed
}

// markResolvedJumps marks the indirect jumps that get some or every value from a private table.
func (b *builder) markResolvedJumps() {
	for _, d := range b.dispatches {
		jump := &b.instrs[d.jump]
		jump.endsDispatch = true
		jump.resolved = jump.resolved || b.instrs[d.load].block == jump.block
	}
}
