package origin

import (
	"bytes"
	"encoding/hex"
	"os"
	"testing"
	"testing/iotest"
)

func TestStampOfVersion1(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.source")
	if err != nil {
		t.Fatal(err)
	}
	want := Stamp{Size: 150_000_000, Hash: [16]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}}
	if got, err := DecodeStamp(bytes.NewReader(stored)); got != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if !bytes.Equal(want.Encode(), stored) {
		t.Errorf("it is now stored as %x", want.Encode())
	}
	newer := bytes.Clone(stored)
	newer[len(stampMagic)]++
	for _, bad := range [][]byte{nil, stored[:len(stored)-1], append([]byte{0}, stored...), newer} {
		if _, err := DecodeStamp(bytes.NewReader(bad)); err == nil {
			t.Errorf("%x is accepted", bad)
		}
	}
}

func TestStampHasTheCanonicalHash(t *testing.T) {
	hash := StampOf(nil).Hash
	if got := hex.EncodeToString(hash[:]); got != "99aa06d3014798d86001c324468d497f" {
		t.Errorf("no bytes have the hash %s", got)
	}
}

func TestStreamHasTheSameStamp(t *testing.T) {
	for _, size := range []int{0, 1, 240, 1024, 32 << 10, 100_001} {
		content := bytes.Repeat([]byte("abcdefg"), size)[:size]
		got, err := StampOfStream(iotest.HalfReader(bytes.NewReader(content)))
		if got != StampOf(content) || err != nil {
			t.Errorf("%d bytes: got %v, %v", size, got, err)
		}
	}
}
