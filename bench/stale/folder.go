package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// A form is the suffix of the files that belong to the builds with symbols, or to those without.
type form string

const (
	withSymbols form = ""
	stripped    form = ".stripped"
)

// A folder is where a pair is prepared and measured.
type folder struct {
	pair
	config
	expected []byte // what the new build prints on the measuring command
}

func (f *folder) path(name string) string {
	return filepath.Join(f.dir, f.name, name)
}

// prepare builds the pair if it is not there, and notes its commands for use by hand.
func (f *folder) prepare(ctx context.Context) error {
	if _, err := os.Stat(f.path("new.stripped")); err != nil {
		log.Printf("%s: preparing", f.name)
		root, err := harness.Execute(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", harness.Module)
		if err != nil {
			return err
		}
		script := filepath.Join(strings.TrimSpace(string(root)), "bench", "stale", "prepare")
		if _, err := harness.Execute(ctx, "", script, f.dir, f.name); err != nil {
			return err
		}
	}
	commands := fmt.Sprintf("cd %s\n# old.counts\n%s\n# new.counts\n%s\n# measure.counts\n%s\n",
		quote(f.path("")), f.fill(f.train, "old"), f.fill(f.train, "new"), f.fill(f.measure, "new"))
	return errors.Join(os.MkdirAll(f.path("out"), 0o755), os.WriteFile(f.path("commands"), []byte(commands), 0o644))
}

func quote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// fill returns a command for a program. Its subshell keeps a change of folder from lasting.
func (f *folder) fill(command, program string) string {
	return "(" + strings.ReplaceAll(command, "{}", quote(f.path(program))) + ")"
}

func (f *folder) execute(ctx context.Context, argv ...string) ([]byte, error) {
	return harness.Execute(ctx, f.path(""), argv...)
}

func (f *folder) runOn(ctx context.Context, command, program string) ([]byte, error) {
	return f.execute(ctx, "sh", "-c", f.fill(command, program))
}

// check fails unless a program prints on the measuring command what the new build does.
func (f *folder) check(ctx context.Context, program string) (err error) {
	if f.expected == nil {
		if f.expected, err = f.runOn(ctx, f.measure, "new"); err != nil {
			return err
		}
	}
	output, err := f.runOn(ctx, f.measure, program)
	if err == nil && !bytes.Equal(output, f.expected) {
		return fmt.Errorf("%s does not print what the original does", f.path(program))
	}
	return err
}

// isUpToDate reports whether path exists and is no older than source.
func isUpToDate(path, source string) bool {
	a, errA := os.Stat(path)
	b, errB := os.Stat(source)
	return errA == nil && errB == nil && !a.ModTime().Before(b.ModTime())
}
