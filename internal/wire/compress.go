package wire

import "github.com/klauspost/compress/zstd"

// maxExpanded bounds what a damaged file can make Expand allocate. The largest real tables are a tenth of it.
const maxExpanded = 1 << 30

// AppendCompressed appends data as one Zstandard frame with a checksum.
func AppendCompressed(b, data []byte) ([]byte, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(data, b), encoder.Close()
}

// Expand undoes AppendCompressed.
func Expand(frame []byte) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxExpanded))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(frame, nil)
}
