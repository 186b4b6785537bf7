// Package pprof reads the CPU profiles of runtime/pprof, net/http/pprof and gperftools.
package pprof

import (
	"fmt"
	"io"

	gpprof "github.com/google/pprof/profile"

	"github.com/temper-opt/temper/internal/profile"
)

// Matches reports whether a file that starts with head, once expanded, is a pprof profile, of the CPU or not.
func Matches(head []byte) bool {
	_, legacy := legacyWordsOf(head)
	return legacy || textKind(head) != "" || looksLikeProtobuf(head)
}

// Read takes an expanded file. An error reads as the rest of a sentence that starts with the file's name.
func Read(r io.Reader) (*profile.Recording, error) {
	data, err := readChecked(r)
	if err != nil {
		return nil, err
	}
	p, err := parse(data)
	if err != nil {
		return nil, err
	}
	column, err := sampleColumn(p)
	if err != nil {
		return nil, err
	}
	return record(p, column), nil
}

func parse(data []byte) (*gpprof.Profile, error) {
	decode := gpprof.ParseUncompressed
	if _, isLegacy := legacyWordsOf(data); isLegacy {
		decode = gpprof.ParseData
	}
	p, err := decode(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("is a pprof profile that is damaged, or truncated at offset %d: %w", len(data), err)
	}
	return p, nil
}
