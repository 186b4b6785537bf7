package load

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/counts"
)

// The most that a file may hold once it is expanded. Without limits, a few kilobytes could fill the memory.
const (
	maxTemper = 512 << 20 // read whole; enough for 50 million counters
)

type format struct {
	matches func(head []byte) bool
	read    reader
	limit   int64 // zero for none
}

type reader func(ctx context.Context, r io.Reader, size int64) (*profile.File, error)

// formats has those with a magic number first, since the others are told by their looks.
func formats() []format {
	return []format{
		{startsWith("TEMPERct"), readCounts, maxTemper},
	}
}

func detect(head []byte) (format, error) {
	for _, f := range formats() {
		if f.matches(head) {
			return f, nil
		}
	}
	const known = "counts, pprof, perf.data, or BOLT's fdata, YAML or pre-aggregated text"
	switch {
	case len(bytes.TrimSpace(head)) == 0:
		return format{}, errors.New("is empty; give " + known)
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		return format{}, errors.New("is a program, not a profile; give " + known)
	case strings.HasPrefix(http.DetectContentType(head), "text/html"):
		return format{}, errors.New("is a web page, not a profile; net/http/pprof serves one at /debug/pprof/profile")
	}
	return format{}, errors.New("is not a profile of a known format; give " + known)
}

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

func readCounts(_ context.Context, r io.Reader, size int64) (*profile.File, error) {
	p, err := counts.Read(r, size)
	return &profile.File{Format: "temper", Parts: []profile.Part{{Weight: 1, Profile: p}}}, err
}
