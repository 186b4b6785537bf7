package infer

// joint is a way in which pieces of a network become one. A piece is an arc, or the result of an earlier joint.
type joint struct {
	// shared is the axis on which the pieces agree: flow in series, and price in parallel.
	shared axis
	// second is absent if the joint closes the first piece off: a dead end has no flow, and a loop no price.
	first, second int32
	// These say that a piece runs against the direction of the result.
	firstTurned, secondTurned bool
}

const absent = -1

// reducer takes a network apart into series and parallel joints. Joint i makes the piece after the arcs and the earlier joints.
type reducer struct {
	joints   []joint
	ends     [][2]int32 // of each piece; absent once it is part of another
	touching [][]int32  // for each node, pieces, of which some are gone
	degree   []int32
	between  map[[2]int32]int32
	work     []int32
}

// decompose returns joints that use up all the arcs, if there are any such. That is so for structured code.
func (net *network) decompose() (joints []joint, whole bool) {
	r := reducer{
		ends: make([][2]int32, len(net.arcs), 2*len(net.arcs)), touching: make([][]int32, net.nodes),
		degree: make([]int32, net.nodes), between: make(map[[2]int32]int32, len(net.arcs)),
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
	return r.joints, len(r.between) == 0
}

func pair(ends [2]int32) [2]int32 { return [2]int32{min(ends[0], ends[1]), max(ends[0], ends[1])} }

func (r *reducer) join(j joint, from, to int32) int32 {
	r.joints, r.ends = append(r.joints, j), append(r.ends, [2]int32{from, to})
	return int32(len(r.ends) - 1)
}

func (r *reducer) attach(piece int32) {
	ends := r.ends[piece]
	if ends[0] == ends[1] {
		r.join(joint{shared: priceAxis, first: piece, second: absent}, absent, absent)
		return
	}
	if twin, ok := r.between[pair(ends)]; ok {
		piece = r.join(joint{priceAxis, piece, twin, false, r.detach(twin) != ends}, ends[0], ends[1])
	}
	r.between[pair(ends)] = piece
	for _, v := range ends {
		r.degree[v], r.touching[v] = r.degree[v]+1, append(r.touching[v], piece)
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

// remove takes out a node that has one piece or two.
func (r *reducer) remove(v int32) {
	if r.degree[v] == 0 || r.degree[v] > 2 {
		return
	}
	pieces, far, leadsHere, n := [2]int32{absent, absent}, [2]int32{}, [2]bool{}, 0
	for _, piece := range r.touching[v] {
		if r.ends[piece][0] != absent {
			ends := r.detach(piece)
			pieces[n], far[n], leadsHere[n] = piece, ends[0]+ends[1]-v, ends[1] == v
			r.work, n = append(r.work, far[n]), n+1
		}
	}
	if piece := r.join(joint{flowAxis, pieces[0], pieces[1], !leadsHere[0], leadsHere[1]}, far[0], far[1]); n == 2 {
		r.attach(piece)
	}
}
