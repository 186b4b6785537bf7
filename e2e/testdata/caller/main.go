// Caller uses Temper from another module: caller PROG OUT TRAINING STEP.
// It prints each step of progress, and cancels at the given one, or else on SIGUSR1.
package main

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/layout"
)

func main() {
	last, err := strconv.Atoi(os.Args[4])
	check(err)
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGUSR1)
	defer cancel()
	steps := 0
	var progress temper.Progress = func(stage string, _, _ int) {
		fmt.Println(stage)
		if steps++; steps == last {
			cancel()
		}
	}
	summary, err := temper.Optimize(ctx, os.Args[1], temper.Options{
		Output: os.Args[2], Train: []string{os.Args[3]},
		Inference: infer.Options{Method: infer.Methods()[0]}, ZeroCount: freq.ZeroCounts()[0],
		Blocks: layout.BlockOrders()[0], Clustering: layout.Clusterings()[0], Functions: layout.FunctionOrders()[0],
		Selection: temper.Selection{Skip: []string{"report"}},
		Compare:   temper.CompareOptions{Run: []string{"{}"}, Rounds: 6, MinGain: math.Inf(-1)},
	}, progress)
	if errors.Is(err, context.Canceled) {
		fmt.Println("canceled")
		return
	}
	check(err)
	checkSummary(summary)
	checkFirstCopy(summary.Output)
	fmt.Println("done")
}

// checkSummary spells out its types, since a caller must be able to.
func checkSummary(s *temper.Summary) {
	var (
		rewrite    temper.Rewrite         = s.Rewrite
		size       temper.Change          = rewrite.FileBytes
		quality    *temper.ProfileQuality = s.Profile
		match      temper.ProfileMatch    = quality.Match
		comparison *temper.Comparison     = s.Comparison
		ratio      temper.Ratio           = comparison.CPUTime
		verdict    temper.Verdict         = comparison.Verdict
	)
	known := verdict == temper.Faster || verdict == temper.Slower || verdict == temper.NoDifference
	if rewrite.Copied == 0 || size.After <= size.Before || match.Exact != 1 || ratio.Low > ratio.High || !known {
		log.Fatalf("the summary is %+v, with %+v and %+v", s, quality, comparison)
	}
}

func checkFirstCopy(output string) {
	file, err := elf.Open(output)
	check(err)
	old, err := temper.OriginalAddresses(output, []uint64{file.Section(".temper.hot").Addr}, temper.AddressOptions{})
	check(err)
	if text := file.Section(".text"); old[0]-text.Addr >= text.Size {
		log.Fatalf("the first copy is from %#x", old[0])
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
