package perfdata_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
)

func TestTablesAreBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("reads large files")
	}
	events := perftest.New()
	for range 20_000 {
		events.Events = append(events.Events, perftest.Cycles(0))
	}
	wantError(t, events.Pipe(), "record fewer events")

	files := perftest.New(perftest.Cycles(0))
	for i := range 1700 {
		files.Map(0, perfdata.Mapping{PID: 1, Size: 1, Path: fmt.Sprint(i, strings.Repeat("a", 60_000))})
	}
	wantError(t, files.Pipe(), "names more files")

	processes := perftest.New(perftest.Cycles(0))
	for pid := range uint32(600_000) {
		processes.Fork(0, pid+2, pid+2, 1)
	}
	wantError(t, processes.Pipe(), "processes at one time")
}
