package load

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/format/bundle"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/merge"
)

const fdata = "1 f 0 1 g 0 0 7\n"

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func gzipped(t testing.TB, content string) string {
	var file strings.Builder
	w := gzip.NewWriter(&file)
	_, err := io.WriteString(w, content)
	check(t, err, w.Close())
	return file.String()
}

func zstded(t testing.TB, content string) string {
	file, err := wire.AppendCompressed(nil, []byte(content))
	check(t, err)
	return string(file)
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "misnamed.yaml.gz")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type example struct{ format, content string }

func examples(t testing.TB) []example {
	counted, err := os.ReadFile("../format/counts/testdata/version1.counts")
	merged, mergedErr := os.ReadFile("../format/bundle/testdata/version1.profile")
	check(t, err, mergedErr)
	return []example{
		{"temper", string(counted)},
		{"temper", string(merged)},
		{"fdata", fdata},
		{"fdata", "\n\nno_lbr\n1 f 0 1\n"},
		{"yaml", "# by a script\nheader: {profile-version: 1}\n" +
			"functions: [{name: f, nblocks: 1, blocks: [{bid: 0, events: 2}]}]\n"},
		{"pre-aggregated", "B 10 20 3 0\n"},
		{"pprof", "\x0a\x04\x08\x01\x10\x02\x12\x04\x08\x01\x10\x05\x22\x04\x08\x01\x18\x10" +
			"\x32\x00\x32\x07samples\x32\x05count"},
		{"pprof", "\x00\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x10\x27\x00\x00" +
			"\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00"},
	}
}

func TestFormatsAreToldByContent(t *testing.T) {
	const skippableFrame = "\x50\x2a\x4d\x18\x01\x00\x00\x00x"
	for _, e := range examples(t) {
		forms := []string{
			e.content,
			gzipped(t, e.content),
			zstded(t, e.content),
			skippableFrame + zstded(t, gzipped(t, e.content)),
		}
		for i, content := range forms {
			if file, err := File(t.Context(), NewSource(saved(t, content))); err != nil || file.Format != e.format {
				t.Errorf("%.20q in form %d: got %+v, %v", e.content, i, file, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	long := gzipped(t, strings.Repeat(fdata, 10_000))
	for _, test := range []struct{ content, want string }{
		{"", "is empty"},
		{gzipped(t, ""), "is empty"},
		{"\x7fELF\x02\x01", "is a program"},
		{"<!DOCTYPE html><html>", "is a web page"},
		{"\n\n\nThe quick brown fox\n", "is not a profile"},
		{strings.Repeat("\x00", 2*headSize), "is not a profile"},
		{"B 0x10 0x20 1 0\n", "is truncated or damaged at line 1"},
		{"\x1f\x8b\x08", "is truncated"},
		{long[:len(long)-20], "is truncated at offset"},
		{long[:len(long)-8] + "checksum", "cannot be read at offset 160000"},
		{gzipped(t, gzipped(t, gzipped(t, fdata))), "is compressed more than twice"},
	} {
		path := saved(t, test.content)
		_, err := File(t.Context(), NewSource(path))
		if err == nil || !strings.HasPrefix(err.Error(), path+" "+test.want) {
			t.Errorf("%.20q: got %v, want %q", test.content, err, test.want)
		}
	}
}

func TestLimits(t *testing.T) {
	sparse := saved(t, "TEMPERct")
	check(t, os.Truncate(sparse, maxTemper+1))
	megabyte := zstded(t, string(make([]byte, 1<<20)))
	bomb := saved(t, zstded(t, "\x0a\x04\x08\x01\x10\x02")+strings.Repeat(megabyte, 10_000))
	for path, want := range map[string]string{
		sparse:      "more than 512 MiB",
		bomb:        "more than 128 MiB",
		"/dev/zero": "is not a profile",
	} {
		if _, err := File(t.Context(), NewSource(path)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOversizedContentIsNotKept(t *testing.T) {
	if testing.Short() {
		t.Skip("expands large files")
	}
	block := zstded(t, string(make([]byte, 1<<20)))
	for _, head := range []string{"TEMPERct", "\x0a\x04\x08\x01\x10\x02"} {
		bomb := zstded(t, head) + strings.Repeat(block, 600)
		pipe, file := io.MultiReader(strings.NewReader(bomb)), strings.NewReader(bomb)
		for _, stored := range []io.Reader{pipe, file} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := read(t.Context(), stored, 0)
			runtime.ReadMemStats(&after)
			allocated := after.TotalAlloc - before.TotalAlloc
			if err == nil || !strings.Contains(err.Error(), "holds more than") || allocated > 50<<20 {
				t.Errorf("%q: got %v after allocating %d bytes", head, err, allocated)
			}
		}
	}
}

func TestFIFO(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "fifo"), gzipped(t, fdata)
	check(t, syscall.Mkfifo(path, 0o600))
	written := make(chan error)
	go func() { written <- os.WriteFile(path, []byte(content), 0) }()
	file, err := File(t.Context(), NewSource(path))
	check(t, err, <-written)
	if part := file.Parts[0]; part.Weight != 1 || part.Recording.Branches != 7 {
		t.Errorf("got %+v", part)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := File(ctx, NewSource(path)); !errors.Is(err, context.Canceled) {
		t.Errorf("with no writer: got %v", err)
	}
}

func TestURL(t *testing.T) {
	waiting, cancel := context.WithCancel(t.Context())
	mux := http.NewServeMux()
	mux.HandleFunc("/profile", httppprof.Profile)
	mux.HandleFunc("/index", httppprof.Index)
	mux.Handle("/heap", httppprof.Handler("heap"))
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	file, err := File(t.Context(), NewSource(server.URL+"/profile?seconds=1"))
	if err != nil || file.Format != "pprof" {
		t.Errorf("got %+v, %v", file, err)
	}
	withPassword := strings.Replace(server.URL, "//", "//user:secret@", 1)
	for path, want := range map[string]string{
		"/index": "is a web page",
		"/heap":  "is a heap profile",
		"/none":  `404 Not Found, "404 page not found"`,
	} {
		_, err := File(t.Context(), NewSource(withPassword+path))
		text := fmt.Sprint(err)
		if !strings.Contains(text, want) || !strings.Contains(text, path) || strings.Contains(text, "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := File(waiting, NewSource(server.URL+"/silent")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// wantUsable checks that a file can be summed up, merged and stored.
func wantUsable(t *testing.T, file *profile.File) {
	t.Helper()
	before := digest.Of(file)
	_, err := json.Marshal(before) // fails for a share that is not a number
	var sum merge.Sum
	for _, part := range file.Parts {
		sum.Add(part)
	}
	stored, storeErr := bundle.Encode(sum.Parts)
	check(t, err, storeErr)
	again, err := read(t.Context(), bytes.NewReader(stored), 0)
	check(t, err)
	if after := digest.Of(again); after.Samples != before.Samples || after.Branches != before.Branches {
		t.Errorf("%+v became %+v", before, after)
	}
}

func FuzzDetection(f *testing.F) {
	for _, e := range examples(f) {
		f.Add([]byte(e.content))
	}
	f.Add([]byte(gzipped(f, fdata)))
	f.Add([]byte(zstded(f, fdata)))
	f.Fuzz(func(t *testing.T, content []byte) {
		if file, err := read(t.Context(), bytes.NewReader(content), 0); err == nil {
			wantUsable(t, file)
		}
	})
}

// FuzzCounts builds a file around a description, whose compression would stop nearly every change.
func FuzzCounts(f *testing.F) {
	function := &profile.Function{
		Addr:   0x1000,
		Name:   "f",
		Blocks: []profile.Block{{Addr: 0x1000, Size: 5, Instrs: 1}, {Addr: 0x1005, Size: 1, Instrs: 1}},
		Edges:  []profile.Edge{{From: profile.Outside}, {To: 1}, {From: 1, To: profile.Outside}},
		Calls:  []profile.Call{{Addr: 0x1000}},
	}
	sources := []counts.Source{counts.Counter, counts.Block, counts.Counter | counts.Leaks}
	f.Add(counts.Describe(nil, function, sources, false), []byte{3, 2})
	f.Fuzz(func(t *testing.T, description, counters []byte) {
		layout, err := counts.NewLayout(profile.Program{Name: "p"}, [][]byte{description}, len(counters))
		check(t, err)
		content := layout.Empty()
		for i, count := range counters {
			content[int(layout.CountersAt)+8*i] = count
		}
		if file, err := read(t.Context(), bytes.NewReader(content), 0); err == nil {
			wantUsable(t, file)
		}
	})
}
