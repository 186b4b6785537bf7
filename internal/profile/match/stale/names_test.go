package stale

import "testing"

func TestNamesThatDifferBetweenBuilds(t *testing.T) {
	names := newNormalizer()
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"parse", "parse.constprop.3.isra.0", true},
		{"parse.llvm.1234567", "parse.lto_priv.0", true},
		{"parse.part.0", "parse.cold", true},
		{"_ZL4scanv.__uniq.2983", "_ZL4scanv", true},
		{"_ZN4core3fmt5write17h0123456789abcdefE", "_ZN4core3fmt5write17hfedcba9876543210E.llvm.77", true},
		{"_RNvCs1234_7mycrate3foo", "_RNvCs9876_7mycrate3foo", true},
		{"main.serve.func1", "main.serve.func12.3", true},
		{"main.serve.gowrap1", "main.serve.gowrap2", true},
		{"slices.Sort[go.shape.int]", "slices.Sort[...]", true},
		{"parse.llvm.9AF3.cold.1", "parse.abi0", true},
		{"main.face", "main.cafe", false},
		{"main.serve", "main.serve.func1", false},
		{"sha1", "sha256", false},
		{"main.a1", "main.a2", false},
		{"_RNvCs1234_7mycrate3foo", "_RNvCs1234_7mycrate3bar", false},
	} {
		if a, b := names.stable(c.a), names.stable(c.b); (a == b) != c.same {
			t.Errorf("%s and %s become %s and %s", c.a, c.b, a, b)
		}
	}
}

func TestNamesOfBOLT(t *testing.T) {
	symbols := map[string]string{"f": "f", "f/1": "f", "f/dir/x.c/12": "f", "net/http.Get": "net/http.Get"}
	for name, want := range symbols {
		if got := fromBOLT(name); got != want {
			t.Errorf("%s becomes %s, want %s", name, got, want)
		}
	}
}

func TestSpreadLosesNothingAndIsEven(t *testing.T) {
	addrs := []uint64{1, 2, 3, 4, 5, 6, 7}
	counts := map[uint64]uint64{}
	var seed, total uint64
	for i := range uint64(700) {
		n := 1 + i%3
		seed = spread(counts, addrs, n, seed)
		total += n
	}
	for _, addr := range addrs {
		total -= counts[addr]
		if counts[addr] < 160 || counts[addr] > 240 {
			t.Errorf("address %d got %d of 1,399", addr, counts[addr])
		}
	}
	if total != 0 {
		t.Errorf("%d samples were lost", int64(total))
	}
}
