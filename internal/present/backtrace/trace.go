package backtrace

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// Options says how the frames of a report are to be read.
type Options struct {
	// Return says that they are return addresses.
	Return bool
	// Base is where the program's first page was at run time. Nil means where it is linked.
	Base *uint64
}

// Step is a frame's text, its address as linked, and its origin.
type Step struct {
	Given  string
	Linked uint64
	Origin
}

// Trace maps every frame, or none.
func (p *Program) Trace(frames []Frame, opts Options) (steps []Step, warnings []string, err error) {
	warnings, err = p.checkModules(frames)
	if err != nil {
		return nil, nil, err
	}
	steps = make([]Step, len(frames))
	for i, frame := range frames {
		steps[i], err = p.step(frame, opts)
		if err != nil {
			return nil, nil, fmt.Errorf("%q %w", frame.Text, err)
		}
	}
	return steps, warnings, nil
}

// checkModules keeps an offset into another file, such as libc, from passing for one into this.
// A single unknown name is let through, since a program is often installed under another.
func (p *Program) checkModules(frames []Frame) (warnings []string, err error) {
	var names []string
	for _, frame := range frames {
		if name := filepath.Base(frame.module); frame.module != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	isForeign := func(name string) bool { return name != filepath.Base(p.path) && name != p.img.Soname() }
	switch {
	case !slices.ContainsFunc(names, isForeign):
		return nil, nil
	case len(names) == 1:
		return []string{fmt.Sprintf("%q is taken for another name of the file %s", names[0], p.path)}, nil
	}
	return nil, fmt.Errorf("the addresses are in several files, %q; give only those in %s", names, p.path)
}

func (p *Program) step(frame Frame, opts Options) (Step, error) {
	addr := p.unsigned(frame.number)
	if frame.symbol != "" {
		var err error
		addr, err = p.afterSymbol(frame, opts)
		if err != nil {
			return Step{}, err
		}
	}
	if !frame.isOffset && opts.Base != nil {
		addr += p.start() - *opts.Base
	}
	old, err := p.Origin(addr, opts.Return)
	if _, ok := errors.AsType[*outsideError](err); ok && !frame.isOffset {
		if opts.Base != nil {
			err = &BaseError{true, fmt.Errorf("is %#x as linked, and that %w", addr, err)}
		} else if p.img.Movable() {
			err = &BaseError{false, err}
		}
	}
	return Step{frame.Text, addr, old}, err
}

// afterSymbol returns the address as linked of a frame that counts from a symbol.
func (p *Program) afterSymbol(frame Frame, opts Options) (uint64, error) {
	symbols := p.exports()[frame.symbol]
	switch len(symbols) {
	case 0:
		return 0, fmt.Errorf("counts from a symbol that %s does not export", p.path)
	case 1:
		return symbols[0].Value + frame.number, nil
	}
	places := agreeingWith(frame.pc, p.placesAfterSymbol(frame.symbol, frame.number))
	if len(places) > 1 && opts.Return {
		places = slices.DeleteFunc(places, func(addr uint64) bool { return !p.followsCall(addr) })
	}
	base := opts.Base
	switch {
	case p.haveOneOrigin(places, opts.Return):
		return slices.Max(places), nil // the copy is what runs
	case len(places) == 0:
		return 0, fmt.Errorf("is in none of the places that have that name in %s", p.path)
	case frame.pc == 0:
		const format = "counts from a name that %s has in several places; give the address in brackets too"
		return 0, fmt.Errorf(format, p.path)
	case base != nil:
		return frame.pc + p.start() - *base, nil
	case !p.img.Movable():
		return frame.pc, nil
	}
	return 0, &BaseError{false, fmt.Errorf("counts from a name that %s has in several places", p.path)}
}

// haveOneOrigin reports whether there are addresses, and all stand for the same old one.
func (p *Program) haveOneOrigin(addrs []uint64, isReturn bool) bool {
	olds := map[uint64]bool{}
	for _, addr := range addrs {
		old, _ := p.Origin(addr, isReturn)
		olds[old.Addr] = true
	}
	return len(olds) == 1
}

// BaseError says that an address lies outside the program, for which a wrong or missing base may be to blame.
type BaseError struct {
	HasBase bool
	Err     error
}

func (e *BaseError) Error() string { return e.Err.Error() }
func (e *BaseError) Unwrap() error { return e.Err }
