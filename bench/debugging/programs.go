package main

import _ "embed"

//go:embed inputs/postgres.sql
var postgresQueries string

// A program is one that the script prepare builds. Its command is used for training and under the debuggers.
type program struct {
	name      string
	debuggers []string
	args, env []string
	stdin     string // the text of its input
	// database is copied to "data" before each run. Such a program refuses to run as root.
	database  string
	inputs    []string // what the command reads, in the prepared folder
	isSplit   bool     // its DWARF is in NAME.debug
	hasRelocs bool     // NAME.relocs is the same code with DWARF and the relocations that BOLT needs
}

func programs() []program {
	sqlite := func(name string) program {
		return program{
			name: name, debuggers: []string{"gdb", "lldb"}, hasRelocs: true,
			args: []string{"sqlite_train.sql", "300"}, inputs: []string{"sqlite_train.sql"},
		}
	}
	return []program{
		sqlite("sqlite-gcc"),
		sqlite("sqlite-clang"),
		{
			name: "compile", debuggers: []string{"dlv", "gdb"},
			args: []string{"-c=1", "-o", "/dev/null", "@train_go_parser.args"},
			// These keep the runtime from doing things at times of its own.
			env:    []string{"GOMAXPROCS=1", "GOGC=off", "GODEBUG=asyncpreemptoff=1"},
			inputs: []string{"go/train_go_parser.args", "go/train_go_parser.cfg", "go/imports"},
		},
		{
			// lldb cannot read the supplementary file of dwz.
			name: "postgres", debuggers: []string{"gdb"}, isSplit: true, hasRelocs: true,
			args:  []string{"--single", "-D", "data", "-c", "exit_on_error=on", "postgres"},
			stdin: postgresQueries, database: "database/pg/data",
		},
	}
}
