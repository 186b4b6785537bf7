package output

import (
	"context"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestOutputRunsAtOnceWhileTheCallerStartsOtherPrograms(t *testing.T) {
	other, output := testenv.Need(t, "true"), filepath.Join(t.TempDir(), "output")
	ctx, stop := context.WithCancel(t.Context())
	var starters sync.WaitGroup
	defer starters.Wait()
	defer stop()
	for range 3 {
		starters.Go(func() {
			for ctx.Err() == nil {
				_ = exec.Command(other).Run() // only its fork matters
			}
		})
	}
	for range 100 {
		if _, err := write(ctx, output, ProgramFrom(other), "#!/bin/sh\n"); err != nil {
			t.Fatal(err)
		}
		testenv.Output(t, output)
	}
}
