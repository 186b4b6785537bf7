// Package pipeline runs the stages of each of Temper's jobs in order. Start reading at [Optimize].
//
// A stage returns what it made, with its warnings, and changes nothing that it was given. The whole jobs write the
// user's files, which appear together or not at all. The other functions write none, so that package app can combine
// them for the many modules of an application.
//
// No message here names a flag. Errors have types and warnings have causes, from which a command line makes its advice.
package pipeline

// Progress is told of each stage as it starts. A stage that has steps is told again after each. It may be nil.
type Progress func(stage string, done, total int)

// Of returns the progress of one of an application's modules.
func (p Progress) Of(module string) Progress {
	return func(stage string, done, total int) { p.step(module+": "+stage, done, total) }
}

// Start tells of a stage that has no steps.
func (p Progress) Start(stage string) { p.step(stage, 0, 0) }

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
	DistantCopy          Cause = "distant copy"
	DebugInfoDropped     Cause = "debug information dropped"
	HotModuleOutside     Cause = "hot module outside"
	UnrepeatedTraining   Cause = "unrepeated training"
	SampledEmulator      Cause = "sampled emulator"
)

func warningsOf(cause Cause, texts []string) (warnings []Warning) {
	for _, text := range texts {
		warnings = append(warnings, Warning{cause, text})
	}
	return warnings
}

// PlainWarnings returns warnings that have no cause.
func PlainWarnings(texts ...string) []Warning { return warningsOf("", texts) }
