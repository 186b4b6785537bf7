package temper_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/temper-opt/temper"
)

// This trains and optimizes a compiler, and times the result on other input. Ctrl-C stops it and leaves no output.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	opts := temper.Options{
		Output:  "cc1.fast",
		Train:   []string{"{} -quiet -O2 input.i -o /dev/null"},
		Compare: temper.CompareOptions{Run: []string{"{} -quiet -O2 other.i -o -"}},
	}
	summary, err := temper.Optimize(ctx, "cc1", opts, func(stage string, done, total int) {
		log.Println(stage, done, total)
	})
	if err != nil {
		log.Print(err)
		return
	}
	if c := summary.Comparison; c.Verdict == temper.Faster {
		fmt.Printf("%s takes %.2f of the CPU time\n", summary.Output, c.CPUTime.Median)
	}
}

// A folder, an image or the [temper.System] can take a program's place. Here {} stands for the folder.
func ExampleOptimize_application() {
	opts := temper.Options{
		Output: "fast-llvm",
		Train:  []string{"{}/bin/clang -O2 -c input.c -o /dev/null"},
	}
	summary, err := temper.Optimize(context.Background(), "/usr/lib/llvm-22", opts, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range summary.Modules {
		if m.Refused != "" {
			fmt.Println(m.Path, m.Refused)
			continue
		}
		fmt.Printf("%s takes %.0f%% of the time, and has %d new functions\n", m.Path, 100*m.Share, m.Copied)
	}
}

func ExampleOriginalAddresses() {
	callers := []uint64{0x9a2f1, 0x9b07c}
	calls, err := temper.OriginalAddresses("server.fast", callers, temper.AddressOptions{Return: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%#x\n", calls)
}

func ExampleOriginalFrames() {
	crash := []string{"./server.fast(+0x9a2f1)[0x55d0c8a9a2f1]", "./server.fast(+0x9b07c)[0x55d0c8a9b07c]"}
	trace, err := temper.OriginalFrames("server.fast", crash, temper.AddressOptions{Return: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, frame := range trace.Frames {
		fmt.Printf("%s is %#x in the build %x\n", frame.Given, frame.Original, trace.OriginalBuildID)
	}
}

// A packager ships the original of whatever Temper has no use for, and stops for any other error.
func Example_errors() {
	opts := temper.Options{Output: os.DevNull, Train: []string{"{} --self-test"}}
	_, err := temper.Optimize(context.Background(), "README.md", opts, nil)

	var refused *temper.RefusedError
	var training *temper.TrainingError
	switch {
	case err == nil:
		fmt.Println("optimized")
	case errors.As(err, &refused):
		fmt.Println("keeping", refused.Path)
	case errors.Is(err, temper.ErrNothingToCopy):
		fmt.Println("keeping the original, as none of it ran")
	case errors.As(err, &training):
		fmt.Printf("%s ended with %v\n", training.Command, training.Status)
	case errors.Is(err, context.Canceled):
		fmt.Println("stopped")
	default:
		log.Fatal(err)
	}
	// Output: keeping README.md
}
