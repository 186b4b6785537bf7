package main

import (
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/temper-opt/temper"
)

// showProgress returns a line of progress on standard error, if that is a terminal, and what removes it again.
func showProgress() (progress temper.Progress, done func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil, func() {}
	}
	var bar *progressbar.ProgressBar
	var current string
	// Progress that cannot be drawn is no reason to stop the work, so errors are dropped.
	done = func() {
		if bar != nil {
			_ = bar.Finish()
			bar = nil
		}
	}
	return func(stage string, steps, total int) {
		if bar == nil || stage != current {
			done()
			current = stage
			bar = newBar(stage, total)
		}
		_ = bar.Set(steps)
	}, done
}

func newBar(stage string, total int) *progressbar.ProgressBar {
	if total <= 1 {
		total = -1 // a spinner
	}
	return progressbar.NewOptions(total,
		progressbar.OptionSetDescription(printable(stage)),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSpinnerType(14),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
}
