package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// An experiment measures the variants of one workload.
type experiment struct {
	config
	workload
	plugin string
}

// A variant is a way to get a file that is then measured.
type variant struct {
	label    string
	reusable bool // it does not change with this checkout
	write    func(ctx context.Context, path string) error
}

func (e experiment) original() string { return filepath.Join(e.dir, e.name) }

// place gives each variant a folder, so that a library keeps its name.
func (e experiment) place(label string) string { return filepath.Join(e.out, label, e.name) }

func (e experiment) counts() string { return e.place("counting") + ".counts" }

func (e experiment) variants() []variant {
	all := []variant{
		{"original", true, func(ctx context.Context, path string) error {
			return e.execute(ctx, "cp", e.original(), path)
		}},
		{"Temper", false, func(ctx context.Context, path string) error {
			command := []string{e.temper, "optimize", e.original(), "-o", path, "--profile", e.counts()}
			return e.execute(ctx, append(command, e.flags...)...)
		}},
	}
	if e.relocs {
		all = append(all, variant{"BOLT", true, e.bolt})
	}
	return all
}

// bolt gets Temper's counts, since Debian's BOLT can count only on x86-64.
func (e experiment) bolt(ctx context.Context, path string) error {
	input, profile := e.original()+".relocs", path+".fdata"
	err := e.execute(ctx, e.temper, "profile", "convert", e.counts(), "--to", "fdata", "--binary", input, "-o", profile)
	if err != nil {
		return err
	}
	command := []string{"llvm-bolt-22", input, "-o", path, "-data=" + profile}
	return e.execute(ctx, append(command, harness.BOLTFlags()...)...)
}

// run prints a row for each variant, which must print what the original does.
func (e experiment) run(ctx context.Context) error {
	if _, err := os.Stat(e.original()); err != nil {
		return fmt.Errorf("%w; run bench/aarch64/prepare %s %s", err, e.dir, e.name)
	}
	if err := e.trainOnce(ctx); err != nil {
		return err
	}
	var want []byte
	var before figures
	for i, v := range e.variants() {
		printed, got, err := e.measureOnce(ctx, v)
		if err != nil {
			return fmt.Errorf("%s: %w", v.label, err)
		}
		if i == 0 {
			want, before = printed, got
		}
		if len(printed) == 0 || !bytes.Equal(printed, want) {
			return fmt.Errorf("%s.out is empty, or not what the original prints", e.place(v.label))
		}
		fmt.Print(row(e.name, v.label, got, before))
	}
	return nil
}

func (e experiment) trainOnce(ctx context.Context) error {
	path := e.place("counting")
	_, err := e.once(path+".out", e.reuse, func() ([]byte, error) {
		if err := os.RemoveAll(e.counts()); err != nil {
			return nil, err
		}
		if err := e.execute(ctx, e.temper, "instrument", e.original(), "-o", path, "--counts", e.counts()); err != nil {
			return nil, err
		}
		return e.emulate(ctx, e.train, path)
	})
	return err
}

func (e experiment) measureOnce(ctx context.Context, v variant) (printed []byte, got figures, err error) {
	path := e.place(v.label)
	trace := path + ".trace"
	printed, err = e.once(path+".out", e.reuse && v.reusable, func() ([]byte, error) {
		if err := errors.Join(os.RemoveAll(trace), v.write(ctx, path)); err != nil {
			return nil, err
		}
		return e.emulate(ctx, e.measure, path, "-plugin", e.plugin+",of="+path+",out="+trace)
	})
	if err != nil {
		return nil, got, err
	}
	got, err = readTrace(trace)
	return printed, got, err
}

// once keeps what a step printed in a file, which also marks the step as done.
func (experiment) once(record string, reuse bool, step func() ([]byte, error)) ([]byte, error) {
	if printed, err := os.ReadFile(record); reuse && !errors.Is(err, fs.ErrNotExist) {
		return printed, err
	}
	if err := errors.Join(os.RemoveAll(record), os.MkdirAll(filepath.Dir(record), 0o755)); err != nil {
		return nil, err
	}
	printed, err := step()
	if err != nil {
		return nil, err
	}
	return printed, os.WriteFile(record, printed, 0o644)
}

// emulate runs one of the workload's commands on the variant at path.
func (e experiment) emulate(ctx context.Context, command, path string, options ...string) ([]byte, error) {
	program := []string{path}
	if e.user != "" {
		program = []string{"-E", "LD_LIBRARY_PATH=" + filepath.Dir(path), e.user}
	}
	shell := []string{"sh", "-c", strings.ReplaceAll(command, "{}", `"$@"`), "sh"}
	launcher := []string{emulator, "-cpu", harness.AArch64Processor, "-L", filepath.Join(e.dir, "root")}
	return harness.Execute(ctx, e.dir, slices.Concat(shell, launcher, options, program)...)
}

func (e experiment) execute(ctx context.Context, argv ...string) error {
	_, err := harness.Execute(ctx, e.dir, argv...)
	return err
}
