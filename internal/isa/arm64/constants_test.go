package arm64

import "testing"

func TestConstantsAreFoundAmongOtherInstructions(t *testing.T) {
	const (
		x1Is0x1111, x1IsNot0xeeee, x2Is0x1111 = 0xd2822221, 0x929dddc1, 0xd2822222
		second, third, fourth                 = 0xf2a44441, 0xf2c66661, 0xf2e88881 // movk into x1
	)
	for _, c := range []struct {
		code     []Word
		constant uint64
		want     int
	}{
		{[]Word{x1Is0x1111, second, x2Is0x1111, third, Nop, fourth}, 0x4444_3333_2222_1111, 20},
		{[]Word{x1Is0x1111, fourth, second}, 0x4444_0000_2222_1111, 8},
		{[]Word{x1IsNot0xeeee, third}, 0xffff_3333_ffff_1111, 4},
		{[]Word{x2Is0x1111, second, third, fourth}, 0x4444_3333_2222_1111, -1},
		{[]Word{x1Is0x1111, second, third, fourth}, 0x4444_3333_2223_1111, -1},
	} {
		if got := findConstant(Append(nil, c.code...), c.constant); got != c.want {
			t.Errorf("%#x in %x: got %d, want %d", c.constant, c.code, got, c.want)
		}
	}
}
