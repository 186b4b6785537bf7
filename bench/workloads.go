package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/launch"
)

// A workload is a program with its commands, which run in the prepared folder.
type workload struct {
	name    string
	library string // the path of an installed library; empty for a program in the prepared folder
	relocs  bool   // NAME.relocs exists: the same code with the symbols and relocations that BOLT needs
	train   string
	measure string // another input than train's; prints the result or a checksum of it
}

func workloads() []workload {
	return []workload{
		{name: "opt", relocs: true, train: "{} train.bc", measure: "{} measure.bc"},
		{
			name:    "cc1",
			train:   "for f in train_*.i; do {} -quiet -O2 -w $f -o /dev/null || exit; done",
			measure: "{} -quiet -O3 -funroll-loops -w measure.i -o -",
		},
		{name: "sqlite", relocs: true, train: "{} sqlite_train.sql 10000", measure: "{} sqlite_measure.sql 16000"},
		{name: "lua", relocs: true, train: "{} lua_train.lua", measure: "{} lua_measure.lua"},
		{
			name: "python", relocs: true,
			train:   "PYTHONHASHSEED=1 {} python_train.py",
			measure: "PYTHONHASHSEED=2 {} python_measure.py",
		},
		{
			name: "libLLVM.so.22.1", library: "/usr/lib/x86_64-linux-gnu/libLLVM.so.22.1",
			train:   "opt-22 -O2 train.bc -o /dev/null",
			measure: "opt-22 -O2 measure.bc -o -",
		},
	}
}

func workloadNames() []string {
	var names []string
	for _, w := range workloads() {
		names = append(names, w.name)
	}
	return names
}

func (w workload) program(dir string) launch.Program {
	if w.library != "" {
		return launch.Program{Path: w.library, Soname: w.name}
	}
	return launch.Program{Path: filepath.Join(dir, w.name)}
}

// prepare builds the programs and inputs, unless the script's last file shows that it has been done.
func prepare(ctx context.Context, c config) error {
	if _, err := os.Stat(filepath.Join(c.dir, "measure.args")); err == nil {
		return nil
	}
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return fmt.Errorf("cannot find the workloads; run this in a checkout of Temper: %w", err)
	}
	log.Printf("preparing %s", c.dir)
	script := filepath.Join(strings.TrimSpace(string(root)), "bench", "workloads", "prepare")
	if _, err := execute(ctx, []string{script, c.dir}); err != nil {
		return fmt.Errorf("%w\nbench/README.md lists the packages to install", err)
	}
	return nil
}
