package main

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// mappable returns the addresses of an optimized program's hot code that stand for one in the original.
func mappable(t *testing.T, path string, opts temper.AddressOptions, base uint64) (addresses []uint64) {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // only read
	hot := file.Section(".temper.hot")
	for addr := base + hot.Addr; addr < base+hot.Addr+hot.Size; addr++ {
		if _, err := temper.OriginalAddresses(path, []uint64{addr}, opts); err == nil {
			addresses = append(addresses, addr)
		}
	}
	return append(addresses, base+file.Section(".text").Addr+1)
}

func TestAddrAgreesWithTheLibrary(t *testing.T) {
	const source = `__attribute__((noipa)) long mix(long x) { return x * 0x5eed1234 + 7; }
		int main(void) { long x = 0; for (int i = 0; i < 100000; i++) x = mix(x); return x == 1; }`
	program := filepath.Join(t.TempDir(), "program")
	out := program + ".fast"
	testenv.WriteProgram(t, program+".c", []byte(source))
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "-fPIE", "-pie", "-Wl,--build-id", program+".c", "-o", program)
	testenv.Output(t, "temper", "optimize", program, "-o", out, "--train", "{}")

	const base = 0x55d0c8a00000
	for _, isReturn := range []bool{false, true} {
		opts := temper.AddressOptions{Return: isReturn, Base: new(uint64(base))}
		addresses := mappable(t, out, opts, base)
		var frames []string
		for _, addr := range addresses {
			frames = append(frames, fmt.Sprintf("%#x", addr))
		}
		frames = append(frames, fmt.Sprintf("installed(+%#x)", addresses[0]-base))

		var printed addressList
		args := []string{"addr", out, "--json", fmt.Sprint("--return=", isReturn), fmt.Sprintf("--base=%x", base)}
		text := testenv.Output(t, "temper", append(args, frames...)...)
		if err := json.Unmarshal([]byte(text), &printed); err != nil {
			t.Fatal(err)
		}
		trace, err := temper.OriginalFrames(out, frames, opts)
		if err != nil {
			t.Fatal(err)
		}
		wantSameTrace(t, printed, trace)

		originals, err := temper.OriginalAddresses(out, addresses, opts)
		isSame := func(addr uint64, f temper.Frame) bool { return addr == f.Original }
		if err != nil || !slices.EqualFunc(originals, trace.Frames[:len(addresses)], isSame) {
			t.Errorf("the addresses are %#x, with the error %v; the frames are %+v", originals, err, trace.Frames)
		}
	}
}

func wantSameTrace(t *testing.T, printed addressList, trace *temper.Backtrace) {
	t.Helper()
	if id := fmt.Sprintf("%x", trace.OriginalBuildID); id == "" || id != printed.OriginalBuildID {
		t.Errorf("the build id is %q, but the command prints %q", id, printed.OriginalBuildID)
	}
	if len(trace.Warnings) != 1 || !slices.Equal(printed.Warnings, []string{trace.Warnings[0].Text}) {
		t.Errorf("the warnings are %q, but the command prints %q", trace.Warnings, printed.Warnings)
	}
	var want []mappedAddress
	for _, f := range trace.Frames {
		address, original := fmt.Sprintf("%#x", f.Address), fmt.Sprintf("%#x", f.Original)
		want = append(want, mappedAddress{Given: f.Given, Address: address, Original: original, InCopy: f.InCopy})
	}
	if !slices.Equal(printed.Addresses, want) {
		t.Errorf("the frames are\n%+v\nbut the command prints\n%+v", want, printed.Addresses)
	}
}
