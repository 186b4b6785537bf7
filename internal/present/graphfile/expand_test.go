package graphfile

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
)

func gzipped(t *testing.T, text []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	if _, err := w.Write(text); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	return file.Bytes()
}

// bothWays gives a content as a file that can be read again, and as a pipe.
func bothWays(content []byte) map[string]io.Reader {
	return map[string]io.Reader{"file": bytes.NewReader(content), "pipe": io.MultiReader(bytes.NewReader(content))}
}

func TestOversizedInputIsRefusedInLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it expands a gigabyte, twice")
	}
	const member = 1 << 20
	bomb := bytes.Repeat(gzipped(t, bytes.Repeat([]byte("\n"), member)), maxSize/member+1)
	for name, file := range bothWays(bomb) {
		elftest.Within(t, 128<<20, func() {
			if _, err := Read(file); err == nil || !strings.Contains(err.Error(), "more than 1024 MiB") {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestLongTextIsReadWholeUpToTheLimit(t *testing.T) {
	text := bytes.Repeat([]byte("0123456789abcdefg\n"), 2<<20) // more than is kept at the first reading
	for _, content := range [][]byte{text, gzipped(t, text)} {
		for name, file := range bothWays(content) {
			if got, err := readText(file, int64(len(text))); err != nil || !bytes.Equal(got, text) {
				t.Errorf("%s: %d bytes come back as %d, %v", name, len(text), len(got), err)
			}
		}
		if _, err := readText(bytes.NewReader(content), int64(len(text))-1); err == nil {
			t.Error("a byte more than the limit is taken")
		}
	}
}
