package temper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/verify"
)

// notProved is the reason for leaving a function whose copy the checker could not show to be right.
const notProved = "copy not proved"

// rewriteProved returns the file that rewrite makes of the functions, once the checker has passed it.
// Where the checker cannot prove a copy, that function is left alone and the file is made again.
func (in *input) rewriteProved(
	ctx context.Context, functions []*lift.Function, rewrite func([]*lift.Function) ([]byte, error), progress Progress,
) ([]byte, error) {
	// Each attempt drops all that fail one check, and there are only a few checks.
	const maxAttempts = 8
	for attempt := 1; ; attempt++ {
		file, err := rewrite(functions)
		if err != nil {
			return nil, err
		}
		progress.start("verifying")
		err = in.verify(ctx, file)
		if err == nil {
			return file, nil
		}
		rest := in.withoutUnproved(functions, err)
		if len(rest) == len(functions) || len(rest) == 0 || attempt == maxAttempts {
			return nil, fmt.Errorf("the rewrite of %s failed verification, which is a fault in Temper: %w", in.path, err)
		}
		functions = rest
	}
}

func (in *input) verify(ctx context.Context, file []byte) error {
	written, err := elfimage.Parse(file)
	if err == nil {
		_, err = verify.Check(ctx, in.Workers, in.Image, written)
	}
	return err
}

// withoutUnproved returns the functions that the checker's error does not name, and warns of the others.
func (in *input) withoutUnproved(functions []*lift.Function, err error) []*lift.Function {
	violation, ok := errors.AsType[*verify.Violation](err)
	if !ok {
		return functions
	}
	named := map[*lift.Function]bool{}
	for _, addr := range violation.Functions {
		named[in.FunctionAt(addr)] = true
	}
	var names []string
	for _, f := range functions {
		if named[f] {
			names = append(names, in.Name(f))
		}
	}
	in.unproved += len(names)
	in.warnings = append(in.warnings, fmt.Sprintf("the checker could not prove the copy of %s, so that code stays as it was (%v)", some(names), violation))
	return slices.DeleteFunc(slices.Clone(functions), func(f *lift.Function) bool { return named[f] })
}

// some lists the first few names.
func some(names []string) string {
	const shown = 3
	list := strings.Join(names[:min(len(names), shown)], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return list
}
