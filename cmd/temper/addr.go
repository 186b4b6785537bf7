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
	command := &cobra.Command{
		Use:   "addr OUT [ADDRESS...]",
		Short: "Give the original's address for each address of an optimized program",
		Long: `Give the original's address for each address of an optimized program, which may be stripped.

An address is in hex: 0x1234, 1234, prog+0x1234, or a line of glibc's backtrace such as prog(+0x1234).
With none, they are read from standard input, one a line.
In a backtrace, every frame but the one that crashed needs --return.`,
		Example: `  temper addr server.fast 0x9a2f1 | addr2line -f -i -e server.debug
  temper addr server.fast --base 0x55d0c8a00000 0x55d0c8a9a2f1
  grep server.fast backtrace.txt | temper addr server.fast --return | addr2line -f -i -e server.debug`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("addr takes OUT, the optimized file, and then its addresses")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			parser := backtrace.NewParser()
			frames := make([]backtrace.Frame, len(args)-1)
			for i, text := range args[1:] {
				frames[i], err = parser.Parse(text)
				if err != nil {
					return err
				}
			}
			list, err := mapAddresses(command.Context(), args[0], frames, opts)
			if err == nil {
				warn(list.Warnings...)
			}
			return report(command, list, err, originalLines)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&opts.Return, "return", false,
		"take them for return addresses, and give an address inside each one's call")
	flags.Func("base", "the `ADDRESS` at which the file's first mapping started at run time", func(text string) error {
		base, err := backtrace.ParseHex(text)
		opts.Base = &base
		return err
	})
	return command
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
