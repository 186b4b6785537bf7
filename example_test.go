package temper_test

import (
	"context"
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

func ExampleOriginalAddresses() {
	callers := []uint64{0x9a2f1, 0x9b07c}
	calls, err := temper.OriginalAddresses("server.fast", callers, temper.AddressOptions{Return: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%#x\n", calls)
}
