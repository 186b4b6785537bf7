// Package harness holds what the commands under bench share: their start, and running other programs.
package harness

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
)

// Main calls run with a context that a signal ends, unless parsing the flags gave an error.
// The exit status is 2 for that error, and 1 if run fails.
func Main(name string, usage error, run func(context.Context) error) {
	log.SetFlags(0)
	if errors.Is(usage, flag.ErrHelp) {
		return
	}
	if usage != nil {
		log.Printf("%s: %v", name, usage)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatalf("%s: %v", name, err)
	}
}
