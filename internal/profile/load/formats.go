package load

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/bolt"
	"github.com/temper-opt/temper/internal/profile/format/bundle"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/profile/format/pprof"
)

// The most that a file may hold once it is expanded. Without limits, a few kilobytes could fill the memory.
const (
	maxTemper = 512 << 20 // read whole; enough for 50 million counters
	maxPprof  = 128 << 20 // read whole, into structures ten times its size
	maxText   = 1 << 30   // read by lines, into structures of about its size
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
		{bundle.Matches, readBundle, maxTemper},
		{perfdata.Matches, readPerfData, 0}, // summed as it streams
		{bolt.MatchesFdata, recordings("fdata", bolt.ReadFdata), maxText},
		{bolt.MatchesYAML, recordings("yaml", bolt.ReadYAML), maxText},
		{bolt.MatchesPreaggregated, recordings("pre-aggregated", bolt.ReadPreaggregated), maxText},
		{pprof.Matches, recordings("pprof", pprof.Read), maxPprof},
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

func readBundle(_ context.Context, r io.Reader, _ int64) (*profile.File, error) {
	file, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return bundle.Decode(file)
}

func readPerfData(ctx context.Context, r io.Reader, _ int64) (*profile.File, error) {
	recording, err := perfdata.Read(ctx, r)
	return recorded("perf.data", recording), err
}

func recordings(format string, read func(io.Reader) (*profile.Recording, error)) reader {
	return func(_ context.Context, r io.Reader, _ int64) (*profile.File, error) {
		recording, err := read(r)
		return recorded(format, recording), err
	}
}

func recorded(format string, r *profile.Recording) *profile.File {
	return &profile.File{Format: format, Parts: []profile.Part{{Weight: 1, Recording: r}}}
}
