package temper

import "github.com/temper-opt/temper/internal/pipeline"

// Warning is something that the user should know of a job that succeeded. In JSON it is its text alone.
type Warning struct {
	// Cause is empty unless it is one of the constants.
	Cause WarningCause
	// Text is one line, for a person to read.
	Text string
}

func (w Warning) String() string { return w.Text }

// MarshalText returns the warning's text.
func (w Warning) MarshalText() ([]byte, error) { return []byte(w.Text), nil }

// UnmarshalText makes a warning that has that text, and no cause.
func (w *Warning) UnmarshalText(text []byte) error {
	*w = Warning{Text: string(text)}
	return nil
}

// WarningCause tells apart the warnings on which a caller can act.
type WarningCause string

// The causes.
const (
	// ThinProfile says that much of the time is spent in code that the profile never saw. More samples, or training,
	// will gain more.
	ThinProfile = WarningCause(pipeline.ThinProfile)
	// ProfiledFileReplaced says that the output takes the place of the file that a recording was taken on, without
	// which the recording may not be read again. [Options.SaveProfile] keeps counts that need no such file.
	ProfiledFileReplaced = WarningCause(pipeline.ProfiledFileReplaced)
	// UncheckedGo says that the program is from a Go release that Temper has not been checked against.
	UncheckedGo = WarningCause(pipeline.UncheckedGo)
	// UnprovedCopy says that some functions stay as they were, since the checker could not prove their copies.
	UnprovedCopy = WarningCause(pipeline.UnprovedCopy)
	// DistantCopy says that some functions stay as they were, since no jump would reach their copies.
	DistantCopy = WarningCause(pipeline.DistantCopy)
	// DebugInfoDropped says that the output lacks some of the original's debug information.
	DebugInfoDropped = WarningCause(pipeline.DebugInfoDropped)
	// HotModuleOutside says that a folder's output, wherever it is put, loads a hot module that is not its own.
	// Optimizing the [System] covers such a module.
	HotModuleOutside = WarningCause(pipeline.HotModuleOutside)
	// UnrepeatedTraining says that an application's training did little when it ran again, so that samples took the
	// place of exact counts. [Setup.Prepare] can undo the work of the first run.
	UnrepeatedTraining = WarningCause(pipeline.UnrepeatedTraining)
	// SampledEmulator says that samples were taken of an emulator, in which the programs that it ran do not show.
	// Training on such a program, or on its folder or image, counts them.
	SampledEmulator = WarningCause(pipeline.SampledEmulator)
)

func newWarning(w pipeline.Warning) Warning { return Warning{WarningCause(w.Cause), w.Text} }

func plainWarning(text string) Warning { return Warning{Text: text} }

// convertEach converts the items of a list. A nil list stays nil and an empty one empty, as JSON tells them apart.
func convertEach[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
