package origin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

// StampSection is not loaded, and only an output that was asked to have a [Stamp] has it.
const StampSection = ".temper.source"

const (
	stampMagic   = "TEMPERsf"
	stampVersion = 1
)

// A Stamp identifies a whole original file. A fingerprint covers only code, and an upgrade may change only data.
type Stamp struct {
	Size uint64
	Hash [16]byte
}

// storedStamp has the layout that docs/formats.md describes.
type storedStamp struct {
	Magic   [len(stampMagic)]byte
	Version uint32
	Stamp
}

// StampOf returns the stamp of a file's content.
func StampOf(content []byte) Stamp {
	return Stamp{Size: uint64(len(content)), Hash: xxh3.Hash128(content).Bytes()}
}

// StampOfStream is [StampOf] for content that need not fit in memory.
func StampOfStream(content io.Reader) (Stamp, error) {
	hash := xxh3.New()
	size, err := io.Copy(hash, content)
	return Stamp{Size: uint64(size), Hash: hash.Sum128().Bytes()}, err
}

// Encode returns the content of the stamp's section.
func (s Stamp) Encode() []byte {
	stored := storedStamp{Magic: [len(stampMagic)]byte([]byte(stampMagic)), Version: stampVersion, Stamp: s}
	encoded, _ := binary.Append(nil, binary.LittleEndian, stored) // fails only for a type of no fixed size
	return encoded
}

// DecodeStamp reads the content of a stamp's section.
func DecodeStamp(section io.Reader) (Stamp, error) {
	var stored storedStamp
	err := binary.Read(section, binary.LittleEndian, &stored)
	switch {
	case err != nil || string(stored.Magic[:]) != stampMagic || stored.Version == 0:
		return Stamp{}, errors.New("its source stamp is damaged")
	case stored.Version > stampVersion:
		return Stamp{}, fmt.Errorf("its source stamp has version %d, which needs a newer Temper", stored.Version)
	}
	return stored.Stamp, nil
}
