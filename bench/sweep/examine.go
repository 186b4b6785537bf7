package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/bench/internal/stress"
)

// A result is what became of one file. It was verified if it has neither a refusal nor a fault.
type result struct {
	path     string
	language language
	summary  temper.Rewrite
	refusal  string
	runs     int // command lines that behaved alike
	fault    error
}

// examine rewrites a copy of a file in dir, and runs its trials, if it has any.
func examine(ctx context.Context, r stress.Rewriter, path, dir string, trials []trial) (res result) {
	res.path = path
	res.language, res.fault = languageOf(path)
	if res.fault != nil {
		return res
	}
	original, rewritten := filepath.Join(dir, "original", filepath.Base(path)), rewriteIn(dir, path)
	res.fault = stress.CopyProgram(path, original)
	if res.fault != nil {
		return res
	}
	res.summary, res.fault = r.Rewrite(ctx, original, rewritten)
	if res.fault != nil {
		res.refusal = refusalOf(res.fault)
		if res.refusal != "" {
			res.fault = nil
		}
		return res
	}
	res.try(ctx, trials, original, rewritten, dir)
	return res
}

// rewriteIn returns where examine leaves the rewrite of a file.
func rewriteIn(dir, path string) string { return filepath.Join(dir, "shuffled", filepath.Base(path)) }

// try runs trials until the first fault.
func (res *result) try(ctx context.Context, trials []trial, original, rewritten, dir string) {
	for _, t := range trials {
		res.fault = t.compare(ctx, original, rewritten, filepath.Join(dir, "work"))
		if res.fault != nil {
			return
		}
		res.runs += len(t.steps)
	}
}

// refusalOf names the reason if err is a refusal that the docs state. A failed verification has the same exit status,
// so any other message is a fault.
func refusalOf(err error) string {
	var failure stress.Failure
	if !errors.As(err, &failure) || failure.Status != stress.Failed {
		return ""
	}
	if strings.Contains(failure.Stderr, "failed verification") {
		return ""
	}
	for _, known := range []struct{ words, reason string }{
		{"finds frames through tables of its own", "a runtime with its own frame tables"},
		{"tables for patching its own code", "tables for patching its own code"},
		{"patches functions at run time", "patches its own functions"},
		{"is glibc's dynamic loader", "glibc's dynamic loader"},
		{"a symbol such as etext", "tests pcs against the end of its code"},
		{"profiles itself", "tests pcs against the end of its code"},
		{"checksums its own code", "checksums its own code"},
		{"bytes appended after its ELF content", "appended bytes"},
		{"has no section headers", "no section headers"},
		{"has no .eh_frame section", "no unwind table for any function"},
		{"no room for more program headers", "no room for more program headers"},
		{"as a separate debug file", "a separate debug file"},
		{"2 GiB", "more than 2 GiB of addresses"},
		{"whose runtime Temper does not know", "Go of an unknown version"},
		{"whose runtime is too old", "Go older than 1.21"},
		{"holds Go code but no build information", "Go with no build information"},
		{"Go plugin or shared library", "a Go plugin or library"},
		{"only exe and pie can be optimized", "a Go plugin or library"},
	} {
		if strings.Contains(failure.Stderr, known.words) {
			return known.reason
		}
	}
	return ""
}
