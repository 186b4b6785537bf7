package boltcli

import (
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText returns a file as UTF-8 with a line feed after each line, whichever editor saved it.
func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	// Files that were joined with cat have a byte order mark where each of them starts.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text), err
}

// splitNames returns the items of a list, without empty ones and the spaces around them. A Go name may have spaces
// inside.
func splitNames(list, separator string) (names []string) {
	for item := range strings.SplitSeq(list, separator) {
		if name := strings.TrimSpace(item); name != "" {
			names = append(names, name)
		}
	}
	return names
}
