package profile

// IsValid reports whether the blocks are in order, and every id is one of the function's.
func (o *Outline) IsValid() bool {
	last := int32(-1)
	for _, b := range o.Blocks {
		if b.ID <= last || int(b.ID) >= o.AllBlocks {
			return false
		}
		last = b.ID
		for _, e := range b.Successors {
			if e.To < 0 || int(e.To) >= o.AllBlocks {
				return false
			}
		}
	}
	return o.AllBlocks >= 0
}
