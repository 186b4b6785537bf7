package profile

import "github.com/temper-opt/temper/internal/base/wire"

// SourceKey is equal for two sources that have the same place and frames.
type SourceKey string

// Key returns the source's key.
func (s Source) Key() SourceKey {
	key := wire.AppendUnsigned(nil, uint64(s.Place))
	for _, f := range s.Frames {
		key = wire.AppendText(key, f.Function)
		key = wire.AppendSigned(key, int64(f.Line))
		key = wire.AppendSigned(key, int64(f.FirstLine))
	}
	return SourceKey(key)
}
