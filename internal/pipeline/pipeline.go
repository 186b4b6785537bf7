// Package pipeline runs the stages of each of Temper's jobs in order. Start reading at [Optimize].
//
// A stage returns what it made, with its warnings, and changes nothing that it was given. The whole jobs write the
// user's files, which appear together or not at all. [Open], [Choose], [Train] and [Rewrite] write none, so a caller
// can combine them in another way.
//
// No message here names a flag. Errors have types and warnings have causes, from which a command line makes its advice.
package pipeline

// Progress is told of each stage as it starts. A stage that has steps is told again after each. It may be nil.
type Progress func(stage string, done, total int)

func (p Progress) start(stage string) { p.step(stage, 0, 0) }

func (p Progress) step(stage string, done, total int) {
	if p != nil {
		p(stage, done, total)
	}
}

// Warning is something that the user should know of a job that succeeded.
type Warning struct {
	Cause Cause
	Text  string
}

// Cause tells apart the warnings on which a caller can act. The others have none.
type Cause string

// The causes. The root package explains each.
const (
	ThinProfile          Cause = "thin profile"
	ProfiledFileReplaced Cause = "profiled file replaced"
	UncheckedGo          Cause = "unchecked Go release"
	UnprovedCopy         Cause = "unproved copy"
	DebugInfoDropped     Cause = "debug information dropped"
)

func warningsOf(cause Cause, texts []string) (warnings []Warning) {
	for _, text := range texts {
		warnings = append(warnings, Warning{cause, text})
	}
	return warnings
}

// plainWarnings returns warnings that have no cause.
func plainWarnings(texts ...string) []Warning { return warningsOf("", texts) }
