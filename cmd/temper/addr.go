package main

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper/internal/present/backtrace"
)

// addressList is the result of addr. Its numbers are in hex, as other tools take them.
type addressList struct {
	OriginalBuildID string          `json:"original_build_id,omitempty"`
	Addresses       []mappedAddress `json:"addresses"`
	Warnings        []string        `json:"warnings,omitempty"`
}

type mappedAddress struct {
	Given     string `json:"given"`
	Address   string `json:"address"`
	Original  string `json:"original"`
	InCopy    bool   `json:"in_copy"`
	InlinedAt string `json:"inlined_at,omitempty"`
}

func addrCommand() *cobra.Command {
	var opts backtrace.Options
	var annotates bool
	var debugFile string
	command := &cobra.Command{
		Use:   "addr OUT [ADDRESS...]",
		Short: "Add the source to a crash log of an optimized program, or give the original's addresses",
		Long: `Add the source to a crash log of an optimized program, or give the original's addresses.
OUT may be stripped.

With --annotate, the log is read from standard input, and printed again with the function, file, line and
inlined calls of each frame in OUT. It may be from glibc, LLVM, a sanitizer, Rust, Go, gdb, Abseil or the kernel.

Without it, each address is translated to the original's. An address is in hex: 0x1234, 1234, prog+0x1234,
or a line of a backtrace such as prog(+0x1234). With none, they are read from standard input, one a line.
Return addresses need --return, and the address of an instruction that crashed must not have it.`,
		Example: `  temper addr server.fast --annotate < crash.log
  temper addr server.fast --annotate --debug-file server.debug < crash.log
  temper addr server.fast 0x9a2f1 | addr2line -f -i -e server.debug
  temper addr server.fast --base 0x55d0c8a00000 --return 0x55d0c8a9a2f6`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("addr takes OUT, the optimized file, and then its addresses or --annotate")
			case annotates && len(args) > 1:
				return fmt.Errorf("--annotate reads the log from standard input, as in '< %s'", args[1])
			case annotates && opts.Return:
				return errors.New("--annotate tells return addresses by itself, so it takes no --return")
			case !annotates && debugFile != "":
				return errors.New("--debug-file needs --annotate")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if annotates {
				return runAnnotate(command, args[0], debugFile, opts.Base)
			}
			return runAddr(command, args[0], args[1:], opts)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&annotates, "annotate", false, "print the log on standard input again, with the source of its frames")
	flags.Var(namedPath{&debugFile}, "debug-file",
		"the debug `FILE` of OUT or of its original, or a folder to search (default: look where gdb does)")
	flags.BoolVar(&opts.Return, "return", false,
		"take the addresses for return addresses, and give an address inside each one's call")
	flags.Func("base", "the `ADDRESS` at which the file's first mapping started at run time", func(text string) error {
		base, err := backtrace.ParseHex(text)
		opts.Base = &base
		return err
	})
	return command
}

func runAddr(command *cobra.Command, path string, addresses []string, opts backtrace.Options) (err error) {
	parser := backtrace.NewParser()
	frames := make([]backtrace.Frame, len(addresses))
	for i, text := range addresses {
		frames[i], err = parser.Parse(text)
		if err != nil {
			return err
		}
	}
	list, err := mapAddresses(command.Context(), path, frames, opts)
	if err == nil {
		warn(list.Warnings...)
	}
	return report(command, list, err, originalLines)
}

// mapAddresses opens the file first, so that nobody types addresses only to learn that it is the wrong one.
func mapAddresses(
	ctx context.Context, path string, frames []backtrace.Frame, opts backtrace.Options,
) (*addressList, error) {
	program, err := backtrace.Open(path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	if len(frames) == 0 {
		frames, err = interruptibly(ctx, readFrames)
		if err != nil {
			return nil, err
		}
	}
	steps, warnings, err := program.Trace(frames, opts)
	if err != nil {
		return nil, err
	}
	list := &addressList{OriginalBuildID: hex.EncodeToString(program.OriginalBuildID()), Warnings: warnings}
	for _, step := range steps {
		list.Addresses = append(list.Addresses, newMappedAddress(step))
	}
	return list, nil
}

func newMappedAddress(step backtrace.Step) mappedAddress {
	inHex := func(addr uint64) string { return fmt.Sprintf("%#x", addr) }
	mapped := mappedAddress{
		Given:    step.Given,
		Address:  inHex(step.Linked),
		Original: inHex(step.Addr),
		InCopy:   step.InCopy,
	}
	if step.InlinedAt != 0 {
		mapped.InlinedAt = inHex(step.InlinedAt)
	}
	return mapped
}

func readFrames() (frames []backtrace.Frame, err error) {
	parser, lines := backtrace.NewParser(), bufio.NewScanner(os.Stdin)
	for number := 1; lines.Scan(); number++ {
		found, err := parser.ParseLine(lines.Text())
		if err != nil {
			return nil, fmt.Errorf("standard input, line %d: %w", number, err)
		}
		frames = append(frames, found...)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("standard input: %w; give one address a line", err)
	}
	if len(frames) == 0 {
		return nil, errors.New("standard input has no addresses")
	}
	return frames, nil
}

func originalLines(list *addressList) string {
	lines := make([]string, len(list.Addresses))
	for i, a := range list.Addresses {
		lines[i] = a.Original
	}
	return strings.Join(lines, "\n")
}
