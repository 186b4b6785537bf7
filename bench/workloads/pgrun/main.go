// Pgrun runs PostgreSQL under pgbench, so that its own CPU time, with its children's, is the server's.
//
//	pgrun SERVER PGBENCH-ARGUMENT...
//
// It works on a temporary copy of the database in the folder pg, and prints a checksum of the results.
// If SERVER is a counting copy, its counts go to the file that BENCH_COUNTS names.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/temper-opt/temper/bench/workloads/aside"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: pgrun SERVER PGBENCH-ARGUMENT...")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatalf("pgrun: %v", err)
	}
}

func run(program string, arguments []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	home, err := makeHome()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, home.remove()) }()
	if err := home.fill(); err != nil {
		return err
	}
	server, err := start(ctx, program, home)
	if err != nil {
		return err
	}
	client := exec.Command("pg/client", arguments...)
	// No variable of the user's may lead to another server.
	client.Env = []string{"PATH=/usr/bin:/bin", "PGPORT=" + server.port}
	report, err := aside.Run(client)
	if err := errors.Join(err, server.stop()); err != nil {
		return err
	}
	fmt.Print(report)
	return home.saveCounts(os.Getenv("BENCH_COUNTS"))
}
