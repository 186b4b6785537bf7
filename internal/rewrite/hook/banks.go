package hook

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/profile/format/counts"
)

// Banks is the memory in which threads other than the main one count. It ends the counters' section, and is not in the
// file. The zero Banks stands for none.
//
// Each bank has a byte for each counter, which holds what the bank has added to that counter in advance, and four bytes
// for each site's countdown. After the banks comes a line that the routine fills in: the line's own address, and the
// main thread's lowest stack pointer, perhaps with a mask. Until then all is zero, so every thread passes for the main
// one.
type Banks struct {
	Stride   uint32 // the length of a bank, which some code needs to be a power of two
	counters uint32
}

const (
	// BankBits is the length of a bank's number.
	BankBits = 6
	// LineSize is the length of the line after the banks.
	LineSize = cacheLine
	// LimitAt is the offset in that line of the lowest stack pointer.
	LimitAt = 8
	// MaskAt is that of the mask, where the main thread's stack may lie below others. A thread then passes for the main
	// one if its stack pointer, less the lowest, has no bit of the mask.
	MaskAt = 16
	// ExactBelow is the count up to which a twin adds each event to the file by itself.
	ExactBelow = 8192

	cacheLine     = 64
	countdownSize = 4
)

// NewBanks returns the banks for a file with a number of sites.
func NewBanks(layout *counts.Layout, sites int, isPowerOfTwo bool) Banks {
	counters := uint32(layout.SummableSize() / counts.CounterSize)
	stride := (counters + countdownSize*uint32(sites) + cacheLine - 1) &^ (cacheLine - 1)
	if isPowerOfTwo {
		stride = 1 << bits.Len32(stride-1)
	}
	return Banks{Stride: stride, counters: counters}
}

// Size returns how many bytes the line and the banks take.
func (b Banks) Size() uint64 {
	if b.Stride == 0 {
		return 0
	}
	return uint64(b.Stride)<<BankBits + LineSize
}

// OffsetOfCounter returns the distance from the line to a counter's byte in the first bank.
func (b Banks) OffsetOfCounter(index int32) int32 { return index - int32(b.Stride<<BankBits) }

// OffsetOfSite is OffsetOfCounter for a site's countdown.
func (b Banks) OffsetOfSite(number uint32) int32 {
	return b.OffsetOfCounter(int32(b.counters + countdownSize*number))
}
