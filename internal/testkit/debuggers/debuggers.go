// Package debuggers stops an original and its rewrite at the same moments, under gdb, lldb or Delve, and compares all
// the frames and values that the debugger shows.
//
// A moment is the nth time that one of the original's instructions runs, in whichever of its copies. Both programs run
// more than once, which tells the values that vary from run to run from those that differ. An address in a copy equals
// the old address that it stands for, and the reason why a value is not known does not count. Nothing else is masked.
package debuggers

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

// A Launch says how to start a program. The debugger turns off the random placement of memory, and replaces the random
// bytes that the kernel passes by bytes that all equal Seed.
type Launch struct {
	Path  string // absolute
	Args  []string
	Env   []string // all of the program's environment, but for what the debugger adds
	Dir   string   // the debugger writes its own files here too
	Stdin string   // a file's path, or empty
	User  *syscall.Credential
	Seed  byte

	connect []string // the commands that attach gdb to a program that has been started for it
}

// A Debugger runs a program until it has stopped at all the places, or ends. Its result has an element for each place.
type Debugger func(ctx context.Context, l Launch, places []Place) (Session, error)

// A Place says where and when to stop. Its addresses are those of the file.
type Place struct {
	Addresses []uint64 `json:"addresses"`
	// The debugger stops at the first hit of Wanted, or at the hit of any address that has the number LastHit.
	Wanted  uint64 `json:"wanted"`
	LastHit int    `json:"lastHit"`
}

// A Session is what a debugger has shown in one run.
type Session struct {
	Bias  uint64 // what the loader has added to the file's addresses
	Stops []Stop
}

// A Stop is what a debugger shows at a place. It has no frames if the moment never came.
type Stop struct {
	Hit     int // counted from 1, over all the addresses of the place
	Address uint64
	Frames  []Frame // from the innermost
}

// A Frame may be that of an inlined call, or of a function that has left by a tail call.
type Frame struct {
	Title  string // the function, file and line, and the sort of frame
	Values []Value
}

// A Value is that of an argument, a local variable, an argument at its function's entry, or the frame's pc.
type Value struct {
	Name, Text string
	Known      bool   // it is neither optimized out nor without a location for another reason
	Address    uint64 // of a variable in memory, and otherwise zero
}

func (l Launch) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = l.Dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + l.Dir, "SHELL=/bin/sh", "LC_ALL=C.UTF-8"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: l.User}
	cmd.WaitDelay = time.Second
	return cmd
}

func failure(cmd *exec.Cmd, err error, output []byte) error {
	const shown = 2000
	return fmt.Errorf("%s: %w\n%s", cmd.Path, err, output[max(0, len(output)-shown):])
}
