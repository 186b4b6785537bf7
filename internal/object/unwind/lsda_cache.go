package unwind

// LSDACache reads each long exception table once, for a function may be compared with any number of cold parts.
// It serves one goroutine.
type LSDACache struct {
	frames *Frames
	tables map[*FDE]*LSDA
}

// NewLSDACache returns a cache that has read nothing yet.
func (f *Frames) NewLSDACache() *LSDACache { return &LSDACache{f, map[*FDE]*LSDA{}} }

// Read returns the exception table of an FDE that has one. The caller must not change it.
func (c *LSDACache) Read(fde *FDE) (*LSDA, error) {
	const long = 64 // call sites
	if table := c.tables[fde]; table != nil {
		return table, nil
	}
	table, err := c.frames.LSDA(fde)
	if err == nil && len(table.Sites) >= long {
		c.tables[fde] = table
	}
	return table, err
}

// Joinable reports whether one FDE can describe code from both of these, as from a function and its cold part.
func (c *LSDACache) Joinable(a, b *FDE) bool {
	if !c.frames.CIEs[a.CIE].SameRules(&c.frames.CIEs[b.CIE]) || (a.LSDA == 0) != (b.LSDA == 0) {
		return false
	}
	if a.LSDA == 0 {
		return true
	}
	first, firstErr := c.Read(a)
	second, secondErr := c.Read(b)
	return firstErr == nil && secondErr == nil && first.Agrees(&second.Handlers)
}
