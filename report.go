package temper

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/attach"
	"github.com/temper-opt/temper/internal/emit"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/report"
)

// checkReport says why the report cannot be written where it is wanted.
func (o *Options) checkReport(program string) error {
	others := slices.DeleteFunc(append([]string{program, o.Output, o.SaveProfile, o.ProfiledBinary}, o.Profiles...), func(path string) bool { return path == "" })
	if err := checkDestination(o.Report, others...); err != nil {
		return err
	}
	if _, err := os.Lstat(o.Report); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: %w", o.Report, errors.Unwrap(err))
	}
	if i := slices.IndexFunc(others, func(other string) bool { return isSamePlace(o.Report, other) }); i >= 0 {
		return fmt.Errorf("writing %s would replace %s; name another file", o.Report, others[i])
	}
	// A recording may name the file that it was taken on, which is then an input that no flag shows.
	if isELF(o.Report) {
		return fmt.Errorf("the report would replace the program %s; name another file", o.Report)
	}
	return nil
}

// isSamePlace also knows files that do not exist yet, through links to their folder.
func isSamePlace(a, b string) bool {
	folderA, nameA := filepath.Split(a)
	folderB, nameB := filepath.Split(b)
	infoA, errA := os.Stat(folderA + ".")
	infoB, errB := os.Stat(folderB + ".")
	return nameA == nameB && errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func isELF(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	magic := make([]byte, len(elf.ELFMAG))
	_, err = io.ReadFull(file, magic)
	return err == nil && string(magic) == elf.ELFMAG
}

// outcome is what [Optimize] made.
type outcome struct {
	summary *Summary
	counted *profile.Profile
	graphs  []*lift.Graph
	counts  []*attach.Counts // of each graph
	copies  []*emit.Copy     // in any order
	file    []byte
}

func (in *input) writeReport(ctx context.Context, opts *Options, made outcome, progress Progress) error {
	progress.start("reporting")
	allowed, err := in.selectFunctions(opts.Selection)
	if err != nil {
		return err
	}
	s := made.summary
	r := &report.Input{Shelf: in.Shelf, Written: made.file, Profile: made.counted, Allowed: allowed, Summary: report.Summary{
		Program: in.path, Trained: len(opts.Train) > 0, Quality: s.Profile, Warnings: s.Warnings,
		Functions: s.Functions, Copied: s.Copied, InCopies: s.InstructionsInCopies,
		TakenBranches: report.Change(s.TakenBranches), HotBytes: report.Change(s.HotCodeBytes), FileBytes: report.Change(s.FileBytes),
	}}
	for _, path := range opts.Profiles {
		name := load.Name(path)
		if load.IsURL(path) {
			name, _, _ = strings.Cut(name, "?") // reports get passed round, and a query may hold a token
		}
		r.Summary.Profiles = append(r.Summary.Profiles, name)
	}
	taken := make(map[*lift.Function]uint64, len(made.copies))
	for _, c := range made.copies {
		taken[c.Function] = c.TakenBranches
	}
	for i, g := range made.graphs {
		r.Copies = append(r.Copies, report.Copy{Graph: g, Counts: made.counts[i], TakenBranches: taken[g.Function]})
	}
	page, err := report.Render(ctx, r)
	if err != nil {
		return fmt.Errorf("cannot make the report %s: %w", opts.Report, err)
	}
	return writeData(opts.Report, page)
}
