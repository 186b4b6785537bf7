// Package report describes a rewrite in one HTML file that needs no network.
//
// What it says of the new code comes from the written file and its origin map, and not from the stages that made them.
package report

import (
	"context"
	"fmt"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/gather"
)

// Input is a finished rewrite.
type Input struct {
	Quality    *gather.Quality
	GraphCache *lift.GraphCache
	Written    []byte
	// Profile is the sum of the profiles, before inference.
	Profile *profile.Profile
	// Allowed holds the eligible functions that the user has not ruled out.
	Allowed []*lift.Function
	Copies  []Copy
	// LeftOut holds those of them whose copies would save too little for their size.
	LeftOut []*lift.Function
}

// Copy is a function that was copied.
type Copy struct {
	Graph         *lift.Graph
	Counts        *attach.Counts // after inference; nil if it did not run
	TakenBranches uint64
}

// Summary is what the page repeats from the command's own result.
type Summary struct {
	Program       string          `json:"program"`
	Profiles      []string        `json:"profiles"`
	Trained       bool            `json:"trained"`
	Quality       *gather.Quality `json:"quality"`
	Functions     int             `json:"functions"`
	Copied        int             `json:"copied"`
	LeftOut       int             `json:"leftOut"`
	InCopies      float64         `json:"inCopies"`
	Sampled       bool            `json:"sampled"`
	InOldCode     []string        `json:"inOldCode"` // the functions that lose most, in words
	Elsewhere     *Elsewhere      `json:"elsewhere"` // nil unless most of the time is outside the program
	TakenBranches Change          `json:"takenBranches"`
	HotBytes      Change          `json:"hotBytes"`
	FileBytes     Change          `json:"fileBytes"`
	Warnings      []string        `json:"warnings"`
}

// Elsewhere says where the time goes that a rewrite cannot save.
type Elsewhere struct {
	// Places names the modules, or the like, that take much of it. There may be none.
	Places []string `json:"places"`
}

// Terms holds what the reader of the page calls the options to which it refers.
type Terms struct{ Only, Skip, Train string }

// Change is a figure of the original and of the output.
type Change struct {
	Before uint64 `json:"before"`
	After  uint64 `json:"after"`
}

// headline is what an application's page reads of every module when it opens.
type headline struct {
	Summary
	Basis basis `json:"basis"`
}

// overview is the rest of what the page reads to show a module, but for the details of its functions.
type overview struct {
	Inference inference              `json:"inference"`
	Heat      heatMaps               `json:"heat"`
	Lines     curves                 `json:"lines"`
	Pages     curves                 `json:"pages"`
	Functions []row                  `json:"functions"`
	Reasons   map[string]explanation `json:"reasons"`
}

// Analysis says where the profile's execution falls, before and after a rewrite.
type Analysis struct {
	functions     []*function
	written       *written
	before, after []extent
	basis         basis
}

// Analyze reads the written file back.
func Analyze(ctx context.Context, in *Input) (*Analysis, error) {
	basis := basisOf(in.Profile, in.Quality)
	functions, err := hotFunctions(ctx, in, basis)
	if err != nil {
		return nil, err
	}
	written, err := readWritten(in.GraphCache.Program, in.Written)
	if err != nil {
		return nil, fmt.Errorf("the rewritten program cannot be read back: %w", err)
	}
	written.findCopies(functions)
	return &Analysis{functions, written, oldExtents(functions), written.extents(functions), basis}, nil
}

// HotBytes returns the size of the cache lines that hold code that ran.
func (a *Analysis) HotBytes() Change { return Change{touchedBytes(a.before), touchedBytes(a.after)} }

// Render returns the page of a single file. The same input gives the same bytes.
func (a *Analysis) Render(ctx context.Context, summary Summary, terms Terms) ([]byte, error) {
	content, err := a.Content(ctx, summary, terms)
	if err != nil {
		return nil, err
	}
	return renderPage("", []Content{content}, terms)
}

// Content returns what a page has to say of the rewrite, for a [Module].
func (a *Analysis) Content(ctx context.Context, summary Summary, terms Terms) (Content, error) {
	functions, written := a.functions, a.written
	written.findPieces()
	written.findRanges(functions)
	uncounted := uncountedRanges(written.program, functions, a.basis)
	before, after := newFootprint(a.before), newFootprint(a.after)

	o := overview{
		Inference: measureInference(functions...),
		Heat:      newHeatMaps(written.program.Image, written.image, before, after, uncounted),
		Lines:     newCurves(before, after, lineSize),
		Pages:     newCurves(before, after, pageSize),
		Functions: rows(functions, before, after, terms),
		Reasons:   explainAll(functions, terms),
	}
	packed, err := packOverview(&headline{summary.printable(), a.basis}, &o)
	if err != nil {
		return nil, err
	}
	details, err := packDetails(ctx, written, functions, roomForDetails(maxSize, len(packed)))
	if err != nil {
		return nil, err
	}
	return newContent(packed, details, detailOrder(functions)), nil
}
