package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

// debianTrials lists what the sweep runs of Debian's arm64 packages, under the rules of trials. Each folder in dir is
// the root of one release, and has only some of the programs.
func debianTrials(dir string) (found []trial, err error) {
	releases, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	run := func(name string, steps ...string) trial { return trial{name, steps, stress.Success} }
	assembles := func(t trial) bool { return t.name == "as" }
	all := append(slices.DeleteFunc(trials(), assembles),
		run("as", "-al -o sum.o scripts/sum_aarch64.s"),
		run("gawk", "-f scripts/count.awk text"),
		run("python3", "-IB scripts/tally.py"),
		run("ruby", `--disable-gems -e p(File.read("text").split.tally.max(9))`),
		run("lua5.4", `-e print((io.open("text"):read("a"):gsub("%d+",string.reverse)))`),
		run("git", "hash-object text elf", "grep --no-index -c -P sl.g text"),
		run("cmake", "-E sha512sum text elf"),
		run("ninja", "-t list"),
		run("protoc", "-Iscripts -o/dev/stdout forge.proto"),
		run("curl", "-q --manual"),
		run("gdb", "-nx -batch -ex output(sizeof(long)*3.5) elf"),
		run("rg", `-n ^(s[a-z]+|ore).[0-9]{4}\b text`, `-oi \w+ß\w+ edited`),
		run("fdfind", "-j1 -e awk . scripts"),
		run("batcat", "--color=always --paging=never --style=numbers scripts/words.pl scripts/orders.sql"),
		run("hyperfine", "--help"),
		run("just", "--help"),
		run("sd", `-p (\w+)\s(\d+) $2:$1 text`),
		run("esbuild", "--minify --target=es2017 scripts/addon.js"),
		run("fzf", "--bash"),
		run("gojq", "-Rn -f scripts/group.jq text"),
		run("shfmt", "-i 2 scripts/loops.sh"),
	)
	for _, release := range releases {
		for _, t := range all {
			t.name = filepath.Join(release.Name(), "usr", "bin", t.name)
			if _, err := os.Stat(filepath.Join(dir, t.name)); err == nil {
				found = append(found, t)
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has none of the programs; bench/aarch64/prepare makes such a folder", dir)
	}
	return found, nil
}

// emulated makes a command run in the emulator, on the libraries of the root folder that holds its program.
func emulated(c stress.Command) (stress.Command, error) {
	at := strings.LastIndex(c.Path, "/usr/")
	if at <= 0 {
		return c, fmt.Errorf("%s is in no root folder", c.Path)
	}
	emulator, err := exec.LookPath("qemu-aarch64-static")
	options := []string{emulator, "-cpu", harness.AArch64Processor, "-L", c.Path[:at], "-0", c.Args[0], c.Path}
	c.Path, c.Args = emulator, slices.Concat(options, c.Args[1:])
	return c, err
}
