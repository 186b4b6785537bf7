package main

import (
	"path/filepath"

	"github.com/temper-opt/temper/internal/run/launch"
)

// A workload is a program with its commands, which run in the prepared folder.
type workload struct {
	name         string
	library      string // the path of an installed library; empty for a program in the prepared folder
	libraryInput string // for a library, the measuring command's input
	relocs       bool   // NAME.relocs exists: the same code with the symbols and relocations that BOLT needs
	fixedAddress bool   // NAME.relocs is no PIE
	train        string
	measure      string // another input than train's; prints the result or a checksum of it
	parallel     string // if set, the counting copies are also timed under this command, on all cores
	start        string // if set, a command that only starts the program, whose peak memory is measured
}

func workloads() []workload {
	return []workload{
		{name: "opt", relocs: true, train: "{} train.bc", measure: "{} measure.bc"},
		{
			name:    "cc1",
			train:   "for f in train_*.i; do {} -quiet -O2 -w $f -o /dev/null || exit; done",
			measure: "{} -quiet -O3 -funroll-loops -w measure.i -o -",
			start:   "{} -quiet /dev/null -o -",
		},
		{name: "sqlite", relocs: true, train: "{} sqlite_train.sql 10000", measure: "{} sqlite_measure.sql 16000"},
		{name: "lua", relocs: true, train: "{} lua_train.lua", measure: "{} lua_measure.lua"},
		{
			name: "python", relocs: true, fixedAddress: true,
			train:   "PYTHONHASHSEED=1 {} python_train.py",
			measure: "PYTHONHASHSEED=2 {} python_measure.py",
			start:   "{} -c pass",
		},
		{name: "php", train: "{} -n php_train.php", measure: "{} -n php_measure.php", start: "{} -n /dev/null"},
		{
			name: "libLLVM.so.22.1", library: "/usr/lib/x86_64-linux-gnu/libLLVM.so.22.1", libraryInput: "measure.bc",
			train:   "opt-22 -O2 train.bc -o /dev/null",
			measure: "opt-22 -O2 measure.bc -o -",
		},
		{
			name:  "compile",
			train: "for f in train_*.args; do GOMAXPROCS=1 {} -o /dev/null @$f || exit; done",
			// The compiler seeks in its output, so that cannot be a pipe.
			measure: "GOMAXPROCS=1 {} -o measure.$$.a @measure.args && cksum <measure.$$.a && rm measure.$$.a",
		},
		{
			name: "esbuild",
			train: "for f in three/src/Three.js three/examples/jsm/Addons.js jquery/dist/jquery.js; do " +
				"GOMAXPROCS=1 {} $f --bundle --minify --external:three --log-level=error || exit; done",
			measure: "GOMAXPROCS=1 {} typescript/lib/typescript.js --minify --log-level=error",
			parallel: "GOMAXPROCS=2 {} three/examples/jsm/Addons.js --bundle --minify --external:three " +
				"--log-level=error",
			start: "{} --version",
		},
		{
			name:    "server",
			train:   "GOMAXPROCS=1 {} ./load -mix ordering -seed 1 -requests 15000 -connections 8",
			measure: "GOMAXPROCS=1 {} ./load -mix browsing -seed 2 -requests 20000 -connections 16",
		},
		{
			// A thread for each client, since the clients of one thread draw their scripts in the order that they
			// finish.
			name: "postgres",
			train: "./pgrun {} --random-seed=1 -c 2 -j 2 -t 900 " +
				"-f pg/order.sql@6 -f pg/browse.sql@3 -f pg/report.sql@1",
			measure: "./pgrun {} --random-seed=2 -c 4 -j 4 -t 400 " +
				"-f pg/order.sql@2 -f pg/browse.sql@7 -f pg/report.sql@1",
		},
		{
			name:    "mariadb",
			train:   "./mariarun {} --seed=1 --threads=2 --transactions=3000 --orders=60 --reports=10",
			measure: "./mariarun {} --seed=2 --threads=4 --transactions=1600 --orders=20 --reports=10",
			start:   "{} --no-defaults --version",
		},
		{
			name:     "sort",
			train:    "LC_ALL=C {} -n --parallel=1 numbers.1",
			measure:  "LC_ALL=C {} -n --parallel=1 numbers.2",
			parallel: "LC_ALL=C {} -n --parallel=2 numbers.1",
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
