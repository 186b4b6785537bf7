package temper

import "github.com/temper-opt/temper/internal/present/backtrace"

// AddressOptions configures [OriginalAddresses] and [OriginalFrames].
type AddressOptions struct {
	// Return says that the addresses are those that calls return to, as from runtime.Callers.
	// Each result then lies inside the original's call, where a symbolizer finds the call's line.
	Return bool
	// Base is the address at which the file's first mapping started at run time. If it is nil, the addresses are as
	// linked. It does not apply to a frame that is an offset into the file.
	Base *uint64
}

// OriginalAddresses returns what each address of output, a file that Temper wrote, stands for in its original.
// The results are addresses as linked. One in the old code or data stands for itself. The file may be stripped.
func OriginalAddresses(output string, addresses []uint64, opts AddressOptions) ([]uint64, error) {
	trace, err := traceFrames(output, convertEach(addresses, backtrace.FrameAt), opts)
	if err != nil {
		return nil, err
	}
	return convertEach(trace.Frames, func(f Frame) uint64 { return f.Original }), nil
}

// OriginalFrames is like [OriginalAddresses] for the lines of a crash report, and says more about each address.
// A frame is in hex: 0x1234, 1234, prog+0x1234, or as glibc's backtrace prints it, such as prog(+0x1234) or
// prog(main+0x12). A line may have several between spaces, or none.
func OriginalFrames(output string, lines []string, opts AddressOptions) (*Backtrace, error) {
	frames, err := backtrace.NewParser().ParseLines(lines)
	if err != nil {
		return nil, err
	}
	return traceFrames(output, frames, opts)
}

// Backtrace is what [OriginalFrames] found.
type Backtrace struct {
	// OriginalBuildID is the id under which the original's debug file is kept. It is empty if the original had none.
	OriginalBuildID []byte
	// Frames is in the order in which they were given.
	Frames []Frame
	// Warnings say that the frames call the file by another name.
	Warnings []Warning
}

// Frame is an address of a rewritten program, with the place in the original that it stands for.
type Frame struct {
	// Given is the frame's text.
	Given string
	// Address is its address in the rewritten program, as linked.
	Address uint64
	// Original is the address in the original, as linked.
	Original uint64
	// InCopy says that Address is in the new code.
	InCopy bool
	// InlinedAt is zero unless an older Temper inlined the instruction without a frame. It then lies in the original's
	// call, which is missing from the backtrace.
	InlinedAt uint64
}

func traceFrames(output string, frames []backtrace.Frame, opts AddressOptions) (*Backtrace, error) {
	program, err := backtrace.Open(output)
	if err != nil {
		return nil, classify(err)
	}
	defer program.Close()
	steps, warnings, err := program.Trace(frames, backtrace.Options(opts))
	if err != nil {
		return nil, err
	}
	return &Backtrace{
		OriginalBuildID: program.OriginalBuildID(),
		Frames:          convertEach(steps, newFrame),
		Warnings:        convertEach(warnings, plainWarning),
	}, nil
}

func newFrame(s backtrace.Step) Frame {
	return Frame{Given: s.Given, Address: s.Linked, Original: s.Addr, InCopy: s.InCopy, InlinedAt: s.InlinedAt}
}
