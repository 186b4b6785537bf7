package dwarfcheck

import (
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
)

// An expression is what a DWARF expression means. Its text has a word for each operation, with descriptions for
// references and numbers of operations for branches.
type expression struct {
	text string
	// referents are the variables that it reads. A debugger looks for their locations at the same address.
	referents []*entry
}

// The operations that have one meaning and several encodings.
const (
	opAddr          = 0x03
	opConstu        = 0x10
	opNop           = 0x96
	opAddrx         = 0xa1
	opConstx        = 0xa2
	opGNUAddrIndex  = 0xfb
	opGNUConstIndex = 0xfc
)

type operand int

const (
	oneByte operand = iota
	twoBytes
	fourBytes
	eightBytes
	unsignedNumber
	signedNumber
	addressIndex
	branchDistance
	block
	shortBlock
	innerExpression
	baseType       // a number that counts from the unit's start, or zero
	parameter      // four bytes that count from the unit's start
	nearProcedure  // two bytes that count from the unit's start
	farProcedure   // four such bytes
	sectionEntry   // an offset in .debug_info
	unknownOperand // so the rest cannot be read
)

// operandsOf follows section 7.7.1 of DWARF 5, and GNU's forerunners of its operations.
func operandsOf(op uint64) []operand {
	switch op {
	case 0x08, 0x09, 0x15, 0x94, 0x95: // const1u, const1s, pick, deref_size, xderef_size
		return []operand{oneByte}
	case 0x0a, 0x0b: // const2
		return []operand{twoBytes}
	case 0x0c, 0x0d: // const4
		return []operand{fourBytes}
	case opAddr, 0x0e, 0x0f: // const8
		return []operand{eightBytes}
	case opConstu, 0x23, 0x90, 0x93: // plus_uconst, regx, piece
		return []operand{unsignedNumber}
	case 0x11, 0x91: // consts, fbreg
		return []operand{signedNumber}
	case 0x28, 0x2f: // bra, skip
		return []operand{branchDistance}
	case 0x92: // bregx
		return []operand{unsignedNumber, signedNumber}
	case 0x98: // call2
		return []operand{nearProcedure}
	case 0x99: // call4
		return []operand{farProcedure}
	case 0x9a, 0xfd: // call_ref, variable_value
		return []operand{sectionEntry}
	case 0x9d: // bit_piece
		return []operand{unsignedNumber, unsignedNumber}
	case 0x9e: // implicit_value
		return []operand{block}
	case 0xa0, 0xf2: // implicit_pointer
		return []operand{sectionEntry, signedNumber}
	case opAddrx, opConstx, opGNUAddrIndex, opGNUConstIndex:
		return []operand{addressIndex}
	case 0xa3, 0xf3: // entry_value
		return []operand{innerExpression}
	case 0xa4, 0xf4: // const_type
		return []operand{baseType, shortBlock}
	case 0xa5, 0xf5: // regval_type
		return []operand{unsignedNumber, baseType}
	case 0xa6, 0xa7, 0xf6: // deref_type, xderef_type
		return []operand{oneByte, baseType}
	case 0xa8, 0xa9, 0xf7, 0xf9: // convert, reinterpret
		return []operand{baseType}
	case 0xfa: // parameter_ref
		return []operand{parameter}
	case 0xe0, 0xf0: // push_tls_address, uninit
		return nil
	}
	switch {
	case op >= 0x70 && op <= 0x8f: // breg0 to breg31
		return []operand{signedNumber}
	case op >= 0x06 && op <= 0x9f:
		return nil
	}
	return []operand{unknownOperand}
}

func plainOperation(op uint64) uint64 {
	switch op {
	case opAddrx, opGNUAddrIndex:
		return opAddr
	case opConstx, opGNUConstIndex:
		return opConstu
	}
	return op
}

// readExpression describes the entries that the code refers to as far as depth.
func (u *unit) readExpression(code []byte, depth int) *expression {
	r := expressionReader{cursor: cursor{rest: code}, unit: u, depth: depth}
	var words []string
	var starts []int // of the words' operations
	targets := map[int]int{}
	for len(r.rest) > 0 {
		start := len(code) - len(r.rest)
		op := r.fixed(1)
		if op == opNop {
			continue
		}
		word := fmt.Sprintf("%02x", plainOperation(op))
		for _, kind := range operandsOf(op) {
			if kind == branchDistance {
				distance := int(int16(r.fixed(2)))
				targets[len(words)] = len(code) - len(r.rest) + distance
			} else {
				word += "," + r.operandText(kind)
			}
		}
		words, starts = append(words, word), append(starts, start)
	}
	for i, target := range targets {
		index, isStart := slices.BinarySearch(starts, target)
		if isStart || target == len(code) || target >= 0 && target < len(code) && code[target] == opNop {
			words[i] += fmt.Sprintf(",to %d", index)
		} else {
			words[i] += ",to no operation"
		}
	}
	if r.isCutShort {
		words = append(words, "cut short")
	}
	var text strings.Builder
	for _, word := range words {
		text.WriteString(word + "; ")
	}
	return &expression{text.String(), r.referents}
}

type expressionReader struct {
	cursor
	unit      *unit
	depth     int
	referents []*entry
}

func (r *expressionReader) operandText(kind operand) string {
	switch kind {
	case oneByte, twoBytes, fourBytes, eightBytes:
		return fmt.Sprintf("%#x", r.fixed(1<<(kind-oneByte)))
	case unsignedNumber:
		return fmt.Sprintf("%#x", r.unsigned())
	case signedNumber:
		return fmt.Sprint(r.signed())
	case addressIndex:
		return fmt.Sprintf("%#x", r.unit.indexedAddress(r.unsigned()))
	case block:
		return fmt.Sprintf("%x", r.take(r.unsigned()))
	case shortBlock:
		return fmt.Sprintf("%x", r.take(r.fixed(1)))
	case innerExpression:
		inner := r.unit.readExpression(r.take(r.unsigned()), r.depth)
		r.referents = append(r.referents, inner.referents...)
		return "(" + inner.text + ")"
	case baseType:
		if offset := r.unsigned(); offset != 0 {
			return r.entryText(r.unit.start + offset)
		}
		return "generic"
	case parameter:
		return r.entryText(r.unit.start + r.fixed(4))
	case nearProcedure:
		return r.referentText(r.unit.start + r.fixed(2))
	case farProcedure:
		return r.referentText(r.unit.start + r.fixed(4))
	case sectionEntry:
		if r.unit.version == 2 {
			return r.referentText(r.fixed(addressSize))
		}
		return r.referentText(r.fixed(offsetSize))
	}
	return fmt.Sprintf("unknown %x", r.take(uint64(len(r.rest))))
}

func (r *expressionReader) entryText(offset uint64) string {
	e := r.unit.entries[dwarf.Offset(offset)]
	if e == nil {
		return "no entry"
	}
	return e.digest(r.depth)
}

func (r *expressionReader) referentText(offset uint64) string {
	if e := r.unit.entries[dwarf.Offset(offset)]; e != nil {
		r.referents = append(r.referents, e)
	}
	return r.entryText(offset)
}
