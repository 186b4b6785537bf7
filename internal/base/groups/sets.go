package groups

// Sets is a union-find structure: each item holds another of its set, and the one that names the set holds itself.
// The caller joins two sets by making the name of one hold an item of the other.
type Sets []int32

// NewSets puts each of n items in a set of its own.
func NewSets(n int) Sets {
	s := make(Sets, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// Find returns the name of an item's set.
func (s Sets) Find(item int32) int32 {
	for s[item] != item {
		grandparent := s[s[item]] // path halving
		s[item] = grandparent
		item = grandparent
	}
	return item
}
