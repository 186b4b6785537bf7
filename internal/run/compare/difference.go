package compare

import (
	"fmt"

	"github.com/temper-opt/temper/internal/run/launch"
)

// A Difference is a way in which two versions behave differently.
type Difference int

// The differences.
const (
	ExitStatus       Difference = iota
	StandardOutput              // of a command
	BackgroundStatus            // of a process that a command left behind
	ServerStatus                // after SIGTERM, or after its load shut it down
	ServerEndsEarly             // it ends by itself only with the other version
	ServerFails                 // it dies or crashes only with the other version
	FileContent                 // both write the file
	FileMissing                 // only the baseline writes it
	FileExtra                   // only the other version writes or removes it
)

// DifferenceError says that two versions behave differently.
type DifferenceError struct {
	Difference Difference
	// Command shows the difference, unless that is in File.
	Command, File               string
	Baseline, Other             string
	BaselineStatus, OtherStatus launch.Status
	// LastLine is the end of what the command printed on standard error, with the other version.
	LastLine string
	// Cause is set if the server fails.
	Cause error
}

func (e *DifferenceError) Error() string {
	statuses := fmt.Sprintf("%v on %s but %v on %s%s",
		e.BaselineStatus, e.Baseline, e.OtherStatus, e.Other, complaint(e.LastLine))
	switch e.Difference {
	case StandardOutput:
		const format = "standard output differs: %q prints one thing on %s and another on %s"
		return fmt.Sprintf(format, e.Command, e.Baseline, e.Other)
	case BackgroundStatus:
		return fmt.Sprintf("exit status differs: a process that %q leaves behind ends with %s", e.Command, statuses)
	case ServerStatus:
		return fmt.Sprintf("exit status differs: the server %q ends with %s", e.Command, statuses)
	case ServerEndsEarly:
		const format = "the server %q outlasts its load on %s, but ends by itself on %s%s"
		return fmt.Sprintf(format, e.Command, e.Baseline, e.Other, complaint(e.LastLine))
	case ServerFails:
		return fmt.Sprintf("the server works on %s, but on %s %v", e.Baseline, e.Other, e.Cause)
	case FileContent:
		const format = "output file %q differs: it has one content on %s and another on %s"
		return fmt.Sprintf(format, e.File, e.Baseline, e.Other)
	case FileMissing:
		return fmt.Sprintf("output file %q differs: it is written on %s but not on %s", e.File, e.Baseline, e.Other)
	case FileExtra:
		const format = "output file %q differs: it is written or removed on %s but not on %s"
		return fmt.Sprintf(format, e.File, e.Other, e.Baseline)
	}
	return fmt.Sprintf("exit status differs: %q ends with %s", e.Command, statuses)
}

// complaint quotes the last line of standard error, as the end of a message about a failure.
func complaint(lastLine string) string {
	if lastLine == "" {
		return ""
	}
	return fmt.Sprintf(": %q", lastLine)
}
