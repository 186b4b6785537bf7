package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

func TestCheckerComparesSigningAndKeys(t *testing.T) {
	t.Parallel()
	const negateSigned, nop = 0x2d, 0
	p := compile(t, newConfig("fixtures/frames.c", "gcc aarch64 -O2 pie -mbranch-protection=pac-ret+b-key"))
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	for want, corrupt := range map[string]func(img *elfimage.Image, frames *unwind.Frames){
		"its row differs": func(img *elfimage.Image, frames *unwind.Frames) {
			for i := range frames.FDEs {
				fde := &frames.FDEs[i]
				program := frames.Program(fde)
				isOfCopy := fde.Start >= img.Section(origin.HotSection).Addr
				if isOfCopy && bytes.HasPrefix(program, []byte{0x41, negateSigned}) {
					program[1] = nop
				}
			}
		},
		"FDE is missing or changed": func(img *elfimage.Image, _ *unwind.Frames) {
			section := img.Content(img.Section(elfimage.FrameSection))
			copy(section, bytes.ReplaceAll(section, []byte("zRB\x00"), []byte("zRG\x00")))
		},
	} {
		img, err := elfimage.Parse(readFile(t, output))
		must(t, err)
		frames, err := unwind.Read(img)
		must(t, err)
		corrupt(img, frames)
		path := tempFile(t, executableName)
		must(t, os.WriteFile(path, img.Data, 0o600))
		if got := tryTemper(t, nil, "verify", p.executable(), path); !strings.Contains(got.stderr, want) {
			t.Errorf("want %q, got status %d\n%s", want, got.status, got.stderr)
		}
	}
}
