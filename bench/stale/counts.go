package main

import (
	"context"
	"log"
	"os"
)

// countsOf names the counts of a run: old, new or measure.
func countsOf(run string, s form) string {
	return run + string(s) + ".counts"
}

// countPair takes the counts of both builds in training, and of the new one on the measuring command.
func (f *folder) countPair(ctx context.Context, s form) error {
	for _, run := range []struct{ name, build, command string }{
		{"old", "old", f.train}, {"new", "new", f.train}, {"measure", "new", f.measure},
	} {
		if err := f.count(ctx, run.build+string(s), run.command, countsOf(run.name, s)); err != nil {
			return err
		}
	}
	return nil
}

// count leaves in the file counts those of a command on a program, unless they are there already.
func (f *folder) count(ctx context.Context, program, command, counts string) error {
	if !f.recount && isUpToDate(f.path(counts), f.path(program)) {
		return nil
	}
	log.Printf("%s: counting for %s", f.name, counts)
	_, err := f.execute(ctx, f.temper, "instrument", program, "-o", countingCopy, "--counts", f.path(partialCounts))
	if err != nil {
		return err
	}
	return f.runCountingCopy(ctx, command, counts)
}

// Counts get their name only once the run is over, so that those of a broken run are never reused.
const countingCopy, partialCounts = "out/counting", "out/partial"

// runCountingCopy starts from no counts, and removes the copy afterwards.
func (f *folder) runCountingCopy(ctx context.Context, command, counts string) error {
	if err := os.RemoveAll(f.path(partialCounts)); err != nil {
		return err
	}
	if _, err := f.runOn(ctx, command, countingCopy); err != nil {
		return err
	}
	if err := os.Rename(f.path(partialCounts), f.path(counts)); err != nil {
		return err
	}
	return os.Remove(f.path(countingCopy))
}
