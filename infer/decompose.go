package infer

// composition joins two pieces of a network in series or in parallel. A piece is an arc, or the result of an earlier
// composition.
type composition struct {
	// shared is the axis on which the pieces agree: flow in series, and cost in parallel.
	shared axis
	// second is absent if the composition closes the first piece off: a dead end has no flow, and a loop no cost.
	first, second int32
	// These say that a piece runs against the direction of the result.
	firstReversed, secondReversed bool
}

const absent = -1

// reducer takes a network apart into series and parallel compositions. Composition i makes the piece after the arcs and
// the earlier compositions.
type reducer struct {
	compositions []composition
	ends         [][2]int32 // of each piece; absent once it is part of another
	incident     [][]int32  // for each node, pieces, of which some are gone
	degree       []int32
	between      map[[2]int32]int32
	work         []int32
}

// decompose returns compositions that use up all the arcs, if there are any such. That is so for structured code.
func (net *network) decompose() (compositions []composition, isSeriesParallel bool) {
	r := reducer{
		ends:     make([][2]int32, len(net.arcs), 2*len(net.arcs)),
		incident: make([][]int32, net.nodes),
		degree:   make([]int32, net.nodes),
		between:  make(map[[2]int32]int32, len(net.arcs)),
	}
	for i, a := range net.arcs {
		r.ends[i] = [2]int32{a.from, a.to}
		r.attach(int32(i))
	}
	for v := range int32(net.nodes) {
		for r.work = append(r.work, v); len(r.work) > 0; {
			next := r.work[len(r.work)-1]
			r.work = r.work[:len(r.work)-1]
			r.remove(next)
		}
	}
	return r.compositions, len(r.between) == 0
}

func pair(ends [2]int32) [2]int32 { return [2]int32{min(ends[0], ends[1]), max(ends[0], ends[1])} }

func (r *reducer) join(comp composition, from, to int32) int32 {
	r.compositions = append(r.compositions, comp)
	r.ends = append(r.ends, [2]int32{from, to})
	return int32(len(r.ends) - 1)
}

func (r *reducer) attach(piece int32) {
	ends := r.ends[piece]
	if ends[0] == ends[1] {
		r.join(composition{shared: costAxis, first: piece, second: absent}, absent, absent)
		return
	}
	if twin, ok := r.between[pair(ends)]; ok {
		twinEnds := r.detach(twin)
		parallel := composition{shared: costAxis, first: piece, second: twin, secondReversed: twinEnds != ends}
		piece = r.join(parallel, ends[0], ends[1])
	}
	r.between[pair(ends)] = piece
	for _, v := range ends {
		r.degree[v]++
		r.incident[v] = append(r.incident[v], piece)
	}
}

func (r *reducer) detach(piece int32) [2]int32 {
	ends := r.ends[piece]
	r.ends[piece] = [2]int32{absent, absent}
	delete(r.between, pair(ends))
	r.degree[ends[0]]--
	r.degree[ends[1]]--
	return ends
}

// remove takes out a node that has one piece or two, by a series reduction.
func (r *reducer) remove(v int32) {
	if r.degree[v] == 0 || r.degree[v] > 2 {
		return
	}
	series := composition{shared: flowAxis, first: absent, second: absent, firstReversed: true}
	var far [2]int32 // the other end of each piece
	n := 0
	for _, piece := range r.incident[v] {
		if r.ends[piece][0] == absent {
			continue
		}
		ends := r.detach(piece)
		leadsHere := ends[1] == v
		if n == 0 {
			series.first, series.firstReversed = piece, !leadsHere
		} else {
			series.second, series.secondReversed = piece, leadsHere
		}
		far[n] = ends[0] + ends[1] - v
		r.work = append(r.work, far[n])
		n++
	}
	piece := r.join(series, far[0], far[1])
	if n == 2 {
		r.attach(piece)
	}
}
