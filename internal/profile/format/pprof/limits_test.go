package pprof

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
)

func TestWhatIsPastTheLimitsIsNotDecoded(t *testing.T) {
	if testing.Short() {
		t.Skip("reads large files")
	}
	location := func(lines int) []byte {
		return wire.AppendText([]byte{fieldLocation<<3 | 2}, strings.Repeat("\x22\x00", lines))
	}
	for want, records := range map[string][]byte{
		"4000000 records":  bytes.Repeat([]byte{fieldSample<<3 | 2, 0}, 2*maxRecords),
		"labels and lines": bytes.Repeat(location(maxRecordSize/2), 40),
		"at offset":        location(maxRecordSize),
	} {
		file := slices.Concat(encoded(t, build(nil)), records)
		elftest.Within(t, len(file)+2*maxRecordSize, func() {
			if _, err := Read(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}
