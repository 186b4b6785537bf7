// Package database runs a database server under a load, so that the CPU time of this process, with its children's, is
// the server's.
package database

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/temper-opt/temper/bench/workloads/aside"
)

// A Setup says how one kind of server runs in a given home.
type Setup struct {
	Arguments   []string
	IsReady     func() bool
	Address     string         // NAME=value, which leads the client to the server
	Stop, Abort syscall.Signal // for an orderly end, and for one at once
}

// Main is the whole of a command whose arguments are the server's path and then the client's arguments.
//
// The folder holds the database as "data", of which the server gets a temporary copy, and the script "client", which
// prints a checksum of its results. If the server is a counting copy, its counts go to the file that BENCH_COUNTS
// names.
func Main(folder string, configure func(Home) (Setup, error)) {
	log.SetFlags(0)
	name := filepath.Base(os.Args[0])
	if len(os.Args) < 2 {
		log.Fatalf("usage: %s SERVER CLIENT-ARGUMENT...", name)
	}
	if err := run(folder, configure, os.Args[1], os.Args[2:]); err != nil {
		log.Fatalf("%s: %v", name, err)
	}
}

func run(folder string, configure func(Home) (Setup, error), program string, arguments []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	home, err := makeHome()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, home.remove()) }()
	if err := home.fill(filepath.Join(folder, "data")); err != nil {
		return err
	}
	setup, err := configure(home)
	if err != nil {
		return err
	}
	server, err := start(ctx, program, home, setup)
	if err != nil {
		return err
	}
	client := exec.Command(filepath.Join(folder, "client"), arguments...)
	// No variable of the user's may lead to another server.
	client.Env = []string{"PATH=/usr/bin:/bin", setup.Address}
	report, err := aside.Run(client)
	if err := errors.Join(err, server.stop(timeLimit)); err != nil {
		return err
	}
	fmt.Print(report)
	return home.saveCounts(os.Getenv("BENCH_COUNTS"))
}
