package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper/internal/present/backtrace"
	"github.com/temper-opt/temper/internal/present/crashlog"
)

// annotatedLog is the result of addr --annotate.
type annotatedLog struct {
	OriginalBuildID string        `json:"original_build_id,omitempty"`
	DebugFile       string        `json:"debug_file,omitempty"`
	Frames          []sourceFrame `json:"frames"`
	Log             string        `json:"log"`
	Warnings        []string      `json:"warnings,omitempty"`
}

type sourceFrame struct {
	LogLine int `json:"log_line"`
	mappedAddress
	IsReturn bool             `json:"is_return"`
	Source   []sourceLocation `json:"source"`
}

type sourceLocation struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
}

func runAnnotate(command *cobra.Command, path, debugFile string, base *uint64) error {
	result, err := annotate(command.Context(), path, debugFile, base)
	if err != nil {
		return failure{err}
	}
	defer warn(result.Warnings...) // after the log, which may be longer than a screen
	if asJSON, _ := command.Flags().GetBool("json"); asJSON {
		return report(command, result, nil, nil)
	}
	if _, err := io.WriteString(os.Stdout, result.Log); err != nil {
		return failure{err}
	}
	return nil
}

// annotate opens the files first, so that nobody pastes a log only to learn that one is wrong.
func annotate(ctx context.Context, path, debugFile string, base *uint64) (*annotatedLog, error) {
	program, err := backtrace.Open(path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	sources, err := program.Sources(debugFile)
	if err != nil {
		return nil, err
	}
	log, err := interruptibly(ctx, readLog)
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	annotated, err := sources.Annotate(log, base)
	if err != nil {
		return nil, err
	}
	result := &annotatedLog{
		OriginalBuildID: hex.EncodeToString(program.OriginalBuildID()),
		DebugFile:       sources.DebugFile,
		Frames:          []sourceFrame{},
		Log:             string(annotated.Log),
	}
	for _, f := range annotated.Frames {
		result.Frames = append(result.Frames, newSourceFrame(f))
	}
	for _, w := range annotated.Warnings {
		result.Warnings = append(result.Warnings, w.Text+adviceOnLog(w.Cause, debugFile))
	}
	return result, nil
}

// readLog reads one byte more than a log may have, so that a longer one is refused.
func readLog() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, crashlog.MaxSize+1)) }

func newSourceFrame(f backtrace.SourceFrame) sourceFrame {
	source := make([]sourceLocation, len(f.Chain))
	for i, location := range f.Chain {
		source[i] = sourceLocation(location)
	}
	return sourceFrame{LogLine: f.Line, mappedAddress: newMappedAddress(f.Step), IsReturn: f.IsReturn, Source: source}
}

func adviceOnLog(cause backtrace.Cause, debugFile string) string {
	switch {
	case cause == backtrace.UnknownBase:
		return "; if it has frames in that file, add --base"
	case cause == backtrace.NoDebugInfo && debugFile == "":
		return "; name a debug file or the unstripped original with --debug-file"
	}
	return ""
}
