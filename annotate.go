package temper

import (
	"github.com/temper-opt/temper/internal/present/backtrace"
	"github.com/temper-opt/temper/internal/present/symbolize"
)

// AnnotateOptions configures [Annotate].
type AnnotateOptions struct {
	// DebugFile is the debug file of the output or of its original, or an unstripped form of either, or a folder
	// that is laid out like /usr/lib/debug. If it is empty, the output's own DWARF is used, or else a debug file that
	// its link or one of the two build ids leads to.
	DebugFile string
	// Base is the address at which the file's first mapping started at run time. If it is nil, it is worked out from
	// the log.
	Base *uint64
}

// AnnotatedLog is what [Annotate] made of a log.
type AnnotatedLog struct {
	// Log has every byte of the log that was given, and more lines after each frame that is in the output.
	Log []byte
	// Frames are those frames, in the log's order.
	Frames []SourceFrame
	// DebugFile is the path of the separate debug file that was used, if any.
	DebugFile string
	// OriginalBuildID is the id under which the original's debug file is kept. It is empty if the original had none.
	OriginalBuildID []byte
	// Warnings say why frames are missing or incomplete.
	Warnings []Warning
}

// SourceFrame is a frame of a log, with its place in the source.
type SourceFrame struct {
	Frame
	// LogLine is the number of its line in the log that was given, counted from 1.
	LogLine int
	// IsReturn says that the frame was taken for a return address, so that Original and Source are those of its call.
	IsReturn bool
	// Source runs from the innermost inlined call out to the function that has the frame. It is empty if not even that
	// function's name is known.
	Source []SourceLocation
}

// SourceLocation is a place in a function. What is not known is empty or zero.
type SourceLocation struct {
	// Function is demangled.
	Function     string
	File         string
	Line, Column int
}

// Annotate adds functions, files, lines and inlined calls to the frames of a crash log that are in output, a file that
// Temper wrote. It reads the backtraces of glibc, LLVM, the sanitizers, Rust, Go, gdb, Abseil and glog, and the
// kernel's line for a fault. It tells an instruction that crashed from return addresses by itself.
//
// A log with no such frame comes back unchanged, with a warning. A debug file of another build is an error.
func Annotate(output string, log []byte, opts AnnotateOptions) (*AnnotatedLog, error) {
	program, err := backtrace.Open(output)
	if err != nil {
		return nil, classify(err)
	}
	defer program.Close()
	sources, err := program.Sources(opts.DebugFile)
	if err != nil {
		return nil, classify(err)
	}
	annotated, err := sources.Annotate(log, opts.Base)
	if err != nil {
		return nil, err
	}
	return &AnnotatedLog{
		Log:             annotated.Log,
		Frames:          convertEach(annotated.Frames, newSourceFrame),
		DebugFile:       sources.DebugFile,
		OriginalBuildID: program.OriginalBuildID(),
		Warnings:        convertEach(annotated.Warnings, newLogWarning),
	}, nil
}

func newSourceFrame(f backtrace.SourceFrame) SourceFrame {
	source := convertEach(f.Chain, func(l symbolize.Location) SourceLocation { return SourceLocation(l) })
	return SourceFrame{Frame: newFrame(f.Step), LogLine: f.Line, IsReturn: f.IsReturn, Source: source}
}

// The causes of the warnings that only [Annotate] gives.
const (
	// UnknownBase says that a log has addresses at run time, and too few to show where the file was loaded.
	// [AnnotateOptions.Base] says so.
	UnknownBase = WarningCause(backtrace.UnknownBase)
	// NoDebugInfo says that the frames have no files and lines. [AnnotateOptions.DebugFile] gives those.
	NoDebugInfo = WarningCause(backtrace.NoDebugInfo)
)

func newLogWarning(w backtrace.Warning) Warning { return Warning{WarningCause(w.Cause), w.Text} }
