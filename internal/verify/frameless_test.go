package verify_test

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"io/fs"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify"
)

//go:embed testdata/frameless.zip
var framelessZip []byte

// framelessPair returns testdata/sample.cc, compiled by g++ -O2, and what Temper 6e231f1 wrote for it with
// --all --blocks=shuffle. That has an origin map of version 3.
func framelessPair(t *testing.T) *pair {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(framelessZip), int64(len(framelessZip)))
	if err != nil {
		t.Fatal(err)
	}
	read := func(file string) *elfimage.Image {
		data, err := fs.ReadFile(archive, file)
		if err != nil {
			t.Fatal(err)
		}
		return must(elfimage.Parse(data))
	}
	p := &pair{T: t, before: read("program"), after: read("optimized")}
	p.origins = must(origin.Decode(p.after.Content(p.after.Section(origin.Section))))
	return p
}

func TestOlderCallInlinedWithoutFrameIsStillChecked(t *testing.T) {
	t.Parallel()
	p := framelessPair(t)
	if _, err := p.check(together()); err != nil {
		t.Fatal(err)
	}
	inlined := p.find(func(in instruction) bool { return in.kind == origin.Inlined && in.ImmLen > 0 })
	rest := p.find(func(in instruction) bool { return in.kind == origin.InlinedCold && in.Flow == isa.Call })
	p.wantViolation("an inlined number", p.add(inlined.last(), 1), verify.BadInstruction)
	p.wantViolation("the call of the rest", p.add(rest.addr+1, 1), verify.BadBranch)
}
