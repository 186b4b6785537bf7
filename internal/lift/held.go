package lift

// MayBePointedTo reports whether the program may hold a pointer to a function. Go's runtime makes pointers to methods
// from offsets, which the survey does not read.
func (p *Program) MayBePointedTo(f *Function) bool { return f.Go != nil || p.pointers.has(f.Addr) }
