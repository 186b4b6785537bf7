package lift

import (
	"math/rand/v2"
	"testing"
)

func TestMemoNeverGivesAnotherKeysAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m memo[uint64]
	hits := 0
	for range 20000 {
		key := random.Uint64N(4 << memoBits)
		answer, known := m.find(key)
		if known && (key == 0 || *answer != ^key) {
			t.Fatalf("the key %d has the answer for %d", key, ^*answer)
		}
		if known {
			hits++
		}
		*answer = ^key
	}
	if hits == 0 {
		t.Error("no answer was remembered")
	}
}

func TestSpelling(t *testing.T) {
	code := []byte{0, 0, 1, 2, 3, 4, 5, 6, 7}
	if short, long := spelling(code, 1), spelling(code, 2); short == 0 || short == long {
		t.Errorf("one and two zeros have the keys %#x and %#x", short, long)
	}
	if spelling(code, 2) != spelling(make([]byte, 8), 2) {
		t.Error("the bytes after an instruction change its key")
	}
	if spelling(code, 3) == spelling(make([]byte, 8), 3) {
		t.Error("an instruction's last byte is not in its key")
	}
	if spelling(code, 8) != 0 || spelling(code[:7], 1) != 0 {
		t.Error("there is a key for a long instruction, or for one at the end of the code")
	}
}
