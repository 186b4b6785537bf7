package debuginfo

import (
	"bytes"
	"debug/elf"
	"maps"
	"testing"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
)

func TestCompressionDoesNotDependOnTheWorkers(t *testing.T) {
	sections := map[string][]byte{
		abbreviationSection: []byte("short"),
		infoSection:         bytes.Repeat([]byte("entry "), 50_000),
		lineSection:         bytes.Repeat([]byte("row "), 1000),
	}
	alone, err := compressAll(t.Context(), parallel.NewBudget(1), sections)
	if err != nil {
		t.Fatal(err)
	}
	together, err := compressAll(t.Context(), parallel.NewBudget(4), sections)
	if err != nil || !maps.EqualFunc(alone, together, bytes.Equal) {
		t.Fatalf("four workers write other bytes than one, or fail: %v", err)
	}
	var stored []elftest.Section
	for name, data := range together {
		stored = append(stored, elftest.Section{Name: name, Flags: elf.SHF_COMPRESSED, Data: data})
	}
	img, err := elfimage.Parse(elftest.Build(t, stored...))
	if err != nil {
		t.Fatal(err)
	}
	expanded, err := readSections(img)
	if err != nil || !maps.EqualFunc(expanded, sections, bytes.Equal) {
		t.Errorf("the sections do not expand to what they were: %v", err)
	}
}
