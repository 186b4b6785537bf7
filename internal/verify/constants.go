package verify

import "github.com/temper-opt/temper/internal/isa"

// searchNode is a place in the search for a register's value: an instruction, or all the jumps of a class.
type searchNode struct {
	registerAt
	class *dispatchClass
	// On the way on from there, so many sums add offset to the register.
	offset uint64
	sums   uint8
}

// mostSums ends the search in a loop that adds. An address needs one for its offset in a page, and may be taken from
// that of a neighbour.
const mostSums = 3

// at returns the node for the same register and offset before another instruction.
func (n searchNode) at(addr uint64) searchNode {
	n.addr, n.class = addr, nil
	return n
}

// constantSearch is a walk backwards along every path, to the instructions that last set a register.
type constantSearch struct {
	*paths
	seen  map[searchNode]bool
	work  []searchNode
	value value
	proof proof
}

// constant returns the value that all paths to addr last put in a register.
func (p *paths) constant(addr uint64, reg isa.Reg) (value, proof) {
	s := constantSearch{paths: p, seen: map[searchNode]bool{}, proof: pending}
	s.visit(searchNode{registerAt: registerAt{addr, reg}})
	for ; len(s.work) > 0 && s.proof != refuted; s.work = s.work[1:] {
		s.stepBack(s.work[0])
	}
	for node := range s.seen {
		switch s.proof {
		case proved:
			p.constants[node] = s.value
		case pending:
			p.unset[node] = true
		}
	}
	return s.value, s.proof
}

func (s *constantSearch) visit(node searchNode) {
	if known, ok := s.constants[node]; ok {
		s.define(known)
	} else if !s.seen[node] && !s.unset[node] {
		s.seen[node] = true
		s.work = append(s.work, node)
	}
}

// define notes that some path gives the register a value.
func (s *constantSearch) define(v value) {
	if s.proof == pending {
		s.value, s.proof = v, proved
	} else if v != s.value {
		s.proof = refuted
	}
}

// stepBack visits all that leads to a node.
func (s *constantSearch) stepBack(node searchNode) {
	if node.class != nil {
		for _, jump := range node.class.jumps {
			s.passBackAt(jump, node)
		}
		return
	}
	if s.entered.has(node.addr) {
		s.proof = refuted
	}
	if in, ok := s.previous(node.addr); ok {
		s.passBack(&in, node)
	}
	for _, e := range s.edgesTo(node.addr) {
		s.passBackAt(uint64(e.from), node)
	}
	for _, class := range s.tableSources[node.addr] {
		jumps := node.at(0)
		jumps.class = class
		s.visit(jumps)
	}
	for _, r := range s.padSources[node.addr] {
		if s.arch.CallerSaved.Has(node.reg) { // an unwinder restores only what callees save
			s.proof = refuted
		}
		s.visitThrowers(r, node)
	}
}

// visitThrowers visits the instructions whose exceptions enter a landing pad.
func (s *constantSearch) visitThrowers(r padRange, node searchNode) {
	start := r.start
	if span, ok := s.origins.Lookup(start); ok && span.Kind.EndsAtReturnAddress() {
		start = uint64(span.New) // the range may have only its last byte
	}
	for addr := start; addr < r.end; addr++ {
		switch in, ok := s.newAt(addr, 0); {
		case !ok, in.inserted(), in.Flow == isa.Jump:
		case endsInlinedCall(in.kind):
			s.passInlinedCall(&in, node)
		default:
			s.visit(node.at(addr))
		}
	}
}

// passInlinedCall goes from where an inlined call ends to where it starts. It keeps the registers that a call keeps.
func (s *constantSearch) passInlinedCall(ending *newInstruction, node searchNode) {
	if s.arch.CallerSaved.Has(node.reg) || s.isGoCode(ending.old) {
		s.proof = refuted
		return
	}
	for _, opening := range s.calls[s.calleeContext(ending)].openings {
		s.visit(node.at(opening.addr))
	}
}

func (s *constantSearch) passBackAt(addr uint64, node searchNode) {
	in, ok := s.newAt(addr, 0)
	if !ok {
		s.proof = refuted
		return
	}
	s.passBack(&in, node)
}

// passBack goes from the end of an instruction to its start.
func (s *constantSearch) passBack(in *newInstruction, node searchNode) {
	if endsInlinedCall(in.kind) {
		s.passInlinedCall(in, node)
		return
	}
	node = node.at(in.addr)
	if in.depth != 0 || !in.Effects().Writes.Has(node.reg) { // a counter puts back what it borrows
		s.visit(node)
		return
	}
	op := in.Operation()
	v, isConstant := s.loadedConstant(&in.instruction, &op)
	from, offset, isOffset := offsetFrom(&op)
	if offset != 0 {
		node.sums++
	}
	switch {
	case isConstant:
		s.define(v.plus(s.number(node.offset)))
	case isOffset && node.sums <= mostSums:
		node.reg = from
		node.offset += offset
		s.visit(node)
	default:
		s.proof = refuted
	}
}
