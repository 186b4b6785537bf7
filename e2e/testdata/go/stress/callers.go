package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"programs/check"
)

// A probe describes the stack that it is called on.
type probe func() string

func callers(unseen bool) {
	check.InCopy()
	for _, p := range []probe{byCallers, byCaller, byFuncForPC} {
		throughEveryFrame(p, unseen)
	}
}

func throughEveryFrame(p probe, unseen bool) {
	check.Show(hostOfInlined(p, -1, false), "inlinedInner", "inlinedMiddle", "inlinedOuter", "hostOfInlined")
	check.Show(hostOfInlined(p, 500, false), "inlinedInner", "hostOfInlined")
	if unseen {
		check.Show(hostOfInlined(p, 501, true), "inlinedInner", "inlinedMiddle", "hostOfInlined")
		check.Show(hostOfInlined(p, -1, true), "inlinedInner", "inlinedMiddle", "inlinedRare", "hostOfInlined")
	}
	for _, v := range []visitor{plainVisitor{}, &plainVisitor{}, &embeddingVisitor{}} {
		check.Show(visitThrough(v, p), "plainVisitor.visit", "visitThrough")
	}
	check.Show(apply(plainVisitor{}.visit, p), "plainVisitor.visit", "main.apply[")
	check.Show(apply(func(p probe) string { return inlinedOuter(p) }, p), "inlinedOuter", "throughEveryFrame.func", "main.apply[")
	check.Show(box[int]{}.open(p), "inlinedMiddle", "box[...].open")
}

//go:noinline
func callProbe(p probe) string { return p() }

func inlinedInner(p probe) string  { return callProbe(p) }
func inlinedMiddle(p probe) string { return inlinedInner(p) }
func inlinedOuter(p probe) string  { return inlinedMiddle(p) }
func inlinedRare(p probe) string   { return inlinedMiddle(p) }

// hostOfInlined has the same functions inlined at several sites, which end up in different pieces of its copy.
//
//go:noinline
func hostOfInlined(p probe, at int, unseen bool) string {
	for i := 0; i < 1000; i++ {
		if i != at {
			continue
		}
		if unseen {
			return inlinedMiddle(p)
		}
		return inlinedInner(p)
	}
	if unseen {
		return inlinedRare(p)
	}
	return inlinedOuter(p)
}

// The compiler wraps visit for the pointer and for the embedding type, and tracebacks hide those wrappers.
type visitor interface{ visit(probe) string }

type plainVisitor struct{ _, _ int }

func (plainVisitor) visit(p probe) string { return inlinedInner(p) }

type embeddingVisitor struct {
	_ int
	plainVisitor
}

//go:noinline
func visitThrough(v visitor, p probe) string { return v.visit(p) }

//go:noinline
func apply[T, R any](f func(T) R, argument T) R { return f(argument) }

type box[T any] struct{ content T }

//go:noinline
func (box[T]) open(p probe) string { return inlinedMiddle(p) }

func byCallers() string { return check.Stack() }

// Each value of skip stops at another level, inlined or not.
func byCaller() string {
	var text strings.Builder
	for skip := 0; ; skip++ {
		pc, file, line, ok := runtime.Caller(skip)
		if !ok {
			return text.String()
		}
		fmt.Fprintf(&text, "\t%s %s:%d\n", runtime.FuncForPC(pc).Name(), filepath.Base(file), line)
	}
}

// The function at a frame's entry is the one that the frame was inlined into.
func byFuncForPC() string {
	var text strings.Builder
	pcs := make([]uintptr, 64)
	for _, pc := range pcs[:runtime.Callers(1, pcs)] {
		function := runtime.FuncForPC(pc - 1)
		file, line := function.FileLine(pc - 1)
		host := runtime.FuncForPC(function.Entry())
		fmt.Fprintf(&text, "\t%s %s:%d in %s\n", function.Name(), filepath.Base(file), line, host.Name())
	}
	return text.String()
}
