package lift

import "iter"

// CodeRange is an unbroken part of a function's code.
type CodeRange struct {
	Start, End uint64
	Function   *Function
}

// CodeRanges yields the code of all functions, by address. A function with cold parts has several ranges.
func (p *Program) CodeRanges() iter.Seq[CodeRange] {
	return func(yield func(CodeRange) bool) {
		for i := range p.parts {
			part := &p.parts[i]
			if !yield(CodeRange{part.start, part.end, &p.Functions[part.function]}) {
				return
			}
		}
	}
}
