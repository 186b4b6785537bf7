package image

import (
	"strings"
	"unicode"
)

// A wordedError already says what could not be done, and to which file.
type wordedError struct{ error }

// A oneLineError keeps a registry's page of HTML, or a file's name, from filling or steering the terminal.
type oneLineError struct{ error }

func (e oneLineError) Unwrap() error { return e.error }

func (e oneLineError) Error() string {
	const limit = 1000
	text := []rune(strings.Join(strings.FieldsFunc(e.error.Error(), unicode.IsControl), " "))
	if len(text) > limit {
		return string(text[:limit/2]) + "..." + string(text[len(text)-limit/2:])
	}
	return string(text)
}
