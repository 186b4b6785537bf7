package check

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// Stack describes the caller and its callers.
func Stack() string {
	pcs := make([]uintptr, 64)
	return Frames(pcs[:runtime.Callers(2, pcs)])
}

// Frames describes return addresses by function, file and line, which no rewrite may change.
func Frames(pcs []uintptr) string {
	var text strings.Builder
	for frames, more := runtime.CallersFrames(pcs), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		fmt.Fprintf(&text, "\t%s %s:%d", frame.Function, filepath.Base(frame.File), frame.Line)
		if frame.Func == nil {
			text.WriteString(" (no Func)")
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// Show prints text, which must mention the names in the given order.
func Show(text string, names ...string) {
	fmt.Println(strings.TrimSuffix(text, "\n"))
	rest := text
	for _, name := range names {
		var found bool
		if _, rest, found = strings.Cut(rest, name); !found {
			fail(name + " is missing or out of order in:\n" + text)
		}
	}
}
