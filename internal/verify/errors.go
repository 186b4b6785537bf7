package verify

import (
	"errors"
	"fmt"
)

// The reasons for which [Check] cannot compare two files.
var (
	ErrNoOriginMap    = errors.New("it has no origin map, so Temper did not write it")
	ErrOtherBuild     = errors.New("it was made from another build")
	ErrOtherFile      = errors.New("it was made from another file, which had the same code")
	ErrUnknownMachine = errors.New("the checker has no rules for its architecture")
)

// ErrOutdated comes with the violation of a file that an older Temper wrote.
var ErrOutdated = errors.New("an older Temper wrote it, by rules that let some programs break; optimize again")

// Kind names a way in which a file can be wrong.
type Kind string

// The kinds of violation.
const (
	BadHeader      Kind = "header"
	BadOriginMap   Kind = "origin map"
	BadInstruction Kind = "instruction"
	BadOperand     Kind = "operand address"
	BadBranch      Kind = "branch target"
	BadTable       Kind = "jump table"
	BadCounter     Kind = "counter"
	BadSequence    Kind = "sequence" // of instructions that are each right
	BadFrame       Kind = "inlined call"
	BadPromotion   Kind = "promoted call"
	BadUnwind      Kind = "unwind entry"
	BadException   Kind = "exception entry"
	BadGoTable     Kind = "Go table"
	BadPatch       Kind = "patch"
	BadPointer     Kind = "pointer"
	BadCopy        Kind = "copy" // of a function that had to stay
	StrayChange    Kind = "change"
)

// Violation is a difference between the files that may change what the program does.
type Violation struct {
	Kind   Kind
	Addr   uint64
	Detail string
	// Functions holds, in ascending order, the original's functions whose copies or entry patches are not proved.
	// It has all that failed the same check, and the other fields describe one of them. A later check may fail more.
	// Each is the start of an FDE or of a Go function, so a cold part stands here by its own address.
	// It is empty if the fault is in no function.
	Functions []uint64
}

func (v *Violation) Error() string {
	return fmt.Sprintf("wrong %s at %#x: %s", v.Kind, v.Addr, v.Detail)
}

func violation(kind Kind, addr uint64, detail string) error {
	return &Violation{Kind: kind, Addr: addr, Detail: detail}
}
