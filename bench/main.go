// Bench measures Temper beside BOLT on real programs, and prints the figures as Markdown tables.
// See README.md for the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/temper-opt/temper/bench/internal/harness"
)

func main() {
	c, err := parseFlags(os.Args[1:])
	harness.Main("bench", err, func(ctx context.Context) error { return run(ctx, c) })
}

// run prints the figures of every workload that could be measured, even if others failed.
func run(ctx context.Context, c config) error {
	if err := prepare(ctx, c); err != nil {
		return err
	}
	tools, err := findTools(ctx, c)
	if err != nil {
		return err
	}
	var measured []measurement
	var failures []error
	for _, w := range c.workloads {
		m, err := measure(ctx, c, w, tools)
		if err == nil {
			measured = append(measured, m)
			continue
		}
		failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		if ctx.Err() != nil {
			break
		}
		log.Printf("%s: failed", w.name)
	}
	if len(measured) > 0 {
		fmt.Print(report(cpuModel(), measured))
	}
	return errors.Join(failures...)
}
