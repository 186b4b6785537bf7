package lift

// KeepsCallers reports whether addr has callers that cannot be aimed at a copy: those that hold it as a pointer,
// and branches in code that is never rewritten.
func (p *Program) KeepsCallers(addr uint64) bool { return p.pointers.has(addr) || p.pinned.has(addr) }
