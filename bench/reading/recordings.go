package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/testkit/perftest"
)

// The kinds of recording.
const (
	plain  = "samples"
	stacks = "branches"
)

func (b bench) path(kind string, megabytes int) string {
	return filepath.Join(b.scratch, fmt.Sprintf("%s-%d.data", kind, megabytes))
}

func (b bench) writeRecordings() error {
	opts := temper.RecordOptions{Output: b.path(plain, 0), Command: b.command}
	summary, err := temper.Record(context.Background(), opts)
	if err != nil {
		return err
	}
	if summary.Failure != "" {
		return fmt.Errorf("%s ended with %s", b.command[0], summary.Failure)
	}
	recorded, err := os.ReadFile(summary.Output)
	if err != nil {
		return err
	}
	if summary.Source != "timer" {
		if recorded, err = b.recordTimer(); err != nil {
			return err
		}
	}
	// The gaps spread the stacks over the whole run.
	gap := time.Duration(summary.Samples) * time.Second / time.Duration(summary.Frequency*b.stacks)
	traceOptions := perftest.TraceOptions{Gap: gap, MaxSamples: b.stacks}
	traced, err := perftest.Trace(exec.Command(b.command[0], b.command[1:]...), traceOptions)
	if err != nil {
		return err
	}
	return errors.Join(b.repeat(plain, recorded), b.repeat(stacks, traced.Bytes()))
}

// recordTimer asks perf for plain samples, which Temper does not take where it can have branch records.
func (b bench) recordTimer() ([]byte, error) {
	path := b.path(plain, 0)
	record := []string{"perf", "record", "-e", "cpu-clock:u", "-F", "10000", "-o", path, "--"}
	if _, err := execute(append(record, b.command...)...); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (b bench) repeat(kind string, recording []byte) error {
	for _, megabytes := range []int{b.small, b.large} {
		file, err := os.Create(b.path(kind, megabytes))
		if err != nil {
			return err
		}
		if err := errors.Join(perftest.Repeat(file, recording, megabytes*1e6), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
