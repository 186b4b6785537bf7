package temper

import (
	"cmp"

	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/match/gather"
)

// Summary says what [Optimize] did. Its figures on execution are the profile's, and zero without one.
// For an application they are the sums over its modules.
type Summary struct {
	// Rewrite describes the written program.
	Rewrite
	// LeftOut counts the functions that ran, and whose copies would save too little for their size.
	LeftOut int `json:"left_out"`
	// Profile is nil if there was neither training nor a profile.
	Profile *ProfileQuality `json:"profile,omitempty"`
	// InstructionsInCopies is the share of the executed instructions that run in copies.
	InstructionsInCopies float64 `json:"instructions_in_copies"`
	// InCopiesSampled says that samples showed how much runs where nothing counts. If not, the share leaves that out.
	InCopiesSampled bool `json:"in_copies_sampled"`
	// InOldCode names the functions that run most in the old code.
	InOldCode []OldCode `json:"in_old_code,omitempty"`
	// Elsewhere names where the time goes, if most of it is spent outside a single program.
	Elsewhere []Elsewhere `json:"elsewhere,omitempty"`
	// TakenBranches counts jumps within the copied functions, not calls and returns.
	TakenBranches Change `json:"taken_branches"`
	// InlinedCalls and PromotedCalls count the places in the copies where a callee stands in place of its call, and
	// where an indirect call first tests for its usual targets.
	InlinedCalls  int `json:"inlined_calls"`
	PromotedCalls int `json:"promoted_calls"`
	// HotCodeBytes is the size of the cache lines that hold code that ran.
	HotCodeBytes Change `json:"hot_code_bytes"`
	// Comparison is nil unless [Options.Compare] has commands. Its warnings are among the summary's too.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Modules has an application's hot modules, the hottest first. It is empty for a single program.
	Modules []Module `json:"modules,omitempty"`
}

// Elsewhere is CPU time that optimizing a program cannot save, since it is spent outside it.
type Elsewhere struct {
	// Where is a module's path, "the kernel" or "code that a JIT wrote". Where the kernel gives no samples, it may be
	// "libraries or other code that was not counted".
	Where string `json:"where"`
	// Share is of the training's CPU time or, without training, of the profiles' samples.
	Share float64 `json:"share"`
}

func newSummary(s *pipeline.Summary, opts Options) *Summary {
	return &Summary{
		Rewrite:              newRewrite(cmp.Or(opts.Output, opts.Report), s.Totals, s.Warnings),
		LeftOut:              s.LeftOut,
		Profile:              newProfileQuality(s.Quality),
		InstructionsInCopies: s.InCopies,
		InCopiesSampled:      s.Sampled,
		InOldCode:            convertEach(s.InOldCode, func(o pipeline.OldCode) OldCode { return OldCode(o) }),
		Elsewhere:            convertEach(s.Elsewhere, func(e pipeline.Elsewhere) Elsewhere { return Elsewhere(e) }),
		TakenBranches:        Change(s.TakenBranches),
		InlinedCalls:         s.Calls.Inlined,
		PromotedCalls:        s.Calls.Promoted,
		HotCodeBytes:         Change(s.HotBytes),
		Comparison:           newComparison(s.Comparison),
	}
}

// Rewrite holds what can be said of any written program.
type Rewrite struct {
	// Output is the program's path, or the report's if only that was written.
	Output string `json:"output"`
	// DebugFile is the path of the program's new separate debug file, if it has one. In an application, each module has
	// its own. It is a path inside the output if that is an image which holds the file.
	DebugFile string `json:"debug_file,omitempty"`
	// Digest is that of an output that is an image: of its manifest or index, or a docker-archive's image ID.
	Digest string `json:"digest,omitempty"`
	// Platform is that of the image whose files were rewritten, such as linux/arm64.
	Platform string `json:"platform,omitempty"`
	// Functions counts all the original's functions.
	Functions int `json:"functions"`
	// Copied counts those that have a copy.
	Copied int `json:"copied"`
	// Skipped counts those that are unsafe to copy, by reason.
	Skipped map[string]int `json:"skipped"`
	// FileBytes is the size of the file.
	FileBytes Change `json:"file_bytes"`
	// Warnings are in the order of the stages that gave them.
	Warnings []Warning `json:"warnings,omitempty"`
}

func newRewrite(output string, t pipeline.Totals, warnings []pipeline.Warning) Rewrite {
	return Rewrite{
		Output:    output,
		DebugFile: t.DebugFile,
		Functions: t.Functions,
		Copied:    t.Copied,
		Skipped:   t.Skipped,
		FileBytes: Change(t.FileBytes),
		Warnings:  convertEach(warnings, newWarning),
	}
}

// Change is a figure of two programs.
type Change struct {
	// Before is the original's.
	Before uint64 `json:"before"`
	// After is the output's.
	After uint64 `json:"after"`
}

// OldCode is execution that the output leaves in a function's old code.
type OldCode struct {
	// Function is the function's name, demangled and shortened.
	Function string `json:"function"`
	// Reason says why no copy runs in its stead.
	Reason string `json:"reason"`
	// Share is of all the executed instructions.
	Share float64 `json:"share"`
	// Uncounted is how often the function went on where nothing measured it. Its Share is then only a lower bound.
	Uncounted uint64 `json:"uncounted,omitempty"`
}

func (o OldCode) String() string { return pipeline.OldCode(o).String() }

// ProfileQuality says what the profiles are worth for a program.
type ProfileQuality struct {
	// Samples is the recordings' total of timer samples, in the program or not.
	Samples uint64 `json:"samples"`
	// Branches is their total of branch records.
	Branches uint64 `json:"branches"`
	// InProgram is the share of the profiles that fell in the program, and not in its libraries or other processes.
	InProgram float64 `json:"in_program"`
	// Coverage estimates the share of the program's time that is spent in code that the profiles saw.
	Coverage float64 `json:"coverage"`
	// Thick says that this is enough for most of the gain.
	Thick bool `json:"thick"`
	// Stale says that some of the profiles are from another build.
	Stale bool `json:"stale"`
	// Match divides what fell in the program by how it was placed there.
	Match ProfileMatch `json:"match"`
}

// ProfileMatch divides a profile into three shares that add up to 1.
type ProfileMatch struct {
	// Exact is of code that has not changed since the profile was taken.
	Exact float64 `json:"exact"`
	// Inferred is of code that has changed, and whose counts were carried over.
	Inferred float64 `json:"inferred"`
	// Unmatched has no place in the program.
	Unmatched float64 `json:"unmatched"`
}

func newProfileQuality(q *gather.Quality) *ProfileQuality {
	if q == nil {
		return nil
	}
	return &ProfileQuality{
		Samples:   q.Samples,
		Branches:  q.Branches,
		InProgram: q.InProgram,
		Coverage:  q.Coverage,
		Thick:     q.Thick,
		Stale:     q.Stale,
		Match:     ProfileMatch(q.Match),
	}
}
