package arm64_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// TestDecodesFilesAsLLVMDoes takes every distinct word of the cross compiler's libc, or of the files that
// TEMPER_TEST_AARCH64_FILES lists with colons between them.
func TestDecodesFilesAsLLVMDoes(t *testing.T) {
	t.Parallel()
	paths := filepath.SplitList(os.Getenv("TEMPER_TEST_AARCH64_FILES"))
	if len(paths) == 0 {
		testenv.AArch64.Tool(t, "gcc")
		paths = []string{filepath.Join(testenv.AArch64Root, "lib", "libc.so.6")}
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { compareWithLLVM(t, distinctWordsOf(t, path)) })
	}
}

// TestDecodesRandomWordsAsLLVMDoes tries every high half, since that mostly decides the class. With TEMPER_TEST_SLOW
// set, it tries each with more low halves.
func TestDecodesRandomWordsAsLLVMDoes(t *testing.T) {
	t.Parallel()
	rounds, step := 3, uint32(31)
	if os.Getenv("TEMPER_TEST_SLOW") != "" {
		rounds, step = 128, 1
	}
	random := rand.New(rand.NewPCG(1, 2))
	var words []uint32
	for range rounds {
		for high := range uint32(1 << 16) {
			words = append(words, high<<16|lowHalf(random))
		}
	}
	// Under these, the low half tells apart system instructions, indirect branches and pointer authentication.
	for _, high := range []uint32{0xd500, 0xd503, 0xd51b, 0xd53b, 0xd61f, 0xd63f, 0xd65f, 0xd71f, 0xd73f, 0xdac1} {
		for low := uint32(0); low < 1<<16; low++ {
			if low%step == 0 || low%32 == 31 || low%32 == 0 {
				words = append(words, high<<16|low)
			}
		}
	}
	compareWithLLVM(t, words)
}

// lowHalf often sets or clears whole fields, as many instructions require.
func lowHalf(random *rand.Rand) uint32 {
	half := random.Uint32N(1 << 16)
	for _, field := range []uint32{0x001f, 0x03e0, 0x7c00} {
		switch random.IntN(8) {
		case 0:
			half |= field
		case 1:
			half &^= field
		}
	}
	return half
}

func distinctWordsOf(t *testing.T, path string) (words []uint32) {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // only read
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_EXECINSTR == 0 {
			continue
		}
		code, err := section.Data()
		if err != nil {
			t.Fatal(err)
		}
		for ; len(code) >= arm64.Len; code = code[arm64.Len:] {
			words = append(words, binary.LittleEndian.Uint32(code))
		}
	}
	if file.Machine != elf.EM_AARCH64 || len(words) == 0 {
		t.Fatalf("%s has no AArch64 code", path)
	}
	t.Logf("%d words", len(words))
	slices.Sort(words)
	return slices.Compact(words)
}

// compareWithLLVM reports one example for each name of an instruction and each aspect in which it is misread.
func compareWithLLVM(t *testing.T, words []uint32) {
	t.Helper()
	const batch = 1 << 18
	j, reported, known := newJudge(), map[string]bool{}, 0
	for part := range slices.Chunk(words, batch) {
		for _, l := range disassemble(t, part) {
			if l.name != "" {
				known++
			}
			aspect, err := j.judge(withHintNamed(l))
			if err == nil {
				continue
			}
			if kind := fmt.Sprint(l.name, aspect); !reported[kind] {
				reported[kind] = true
				t.Errorf("%08x %v: %s: %v", l.word, l, aspect, err)
			}
		}
	}
	t.Logf("%d words compared, of which LLVM knows %d", len(words), known)
	if known == 0 {
		t.Error("LLVM knows none of the words")
	}
}
