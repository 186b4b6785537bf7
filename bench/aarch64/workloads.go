package main

// A workload is a file with its shell commands, which run in the prepared folder. In those, {} stands for the emulator
// and the program.
type workload struct {
	name    string
	user    string // for a library, the program that loads it
	relocs  bool   // NAME.relocs exists: the same code with the symbols and relocations that BOLT needs
	train   string
	measure string // another input than train's; prints the result or a checksum of it
}

func workloads() []workload {
	// Signals would break into the trace, and at times that differ from run to run.
	const oneThread = "GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 "
	return []workload{
		{name: "sqlite", relocs: true, train: "{} sqlite_train.sql 1000", measure: "{} sqlite_measure.sql 1600"},
		{name: "lua", relocs: true, train: "{} lua_train.lua", measure: "{} lua_measure.lua"},
		{
			name:    "cc1",
			train:   "for f in train_*.i; do {} -quiet -O2 -w $f -o /dev/null || exit; done",
			measure: "{} -quiet -O3 -funroll-loops -w measure.i -o -",
		},
		{
			name:  "compile",
			train: "for f in train_*.args; do " + oneThread + "{} -o /dev/null @$f || exit; done",
			// The compiler seeks in its output, so that cannot be a pipe.
			measure: oneThread + "{} -o measure.$$.a @measure.args && cksum <measure.$$.a && rm measure.$$.a",
		},
		{
			name: "libLLVM.so.22.1", user: "root/usr/lib/llvm-22/bin/opt",
			train:   "{} -O2 train.bc -o /dev/null",
			measure: "{} -O2 measure.bc -o -",
		},
	}
}
