// Server is a JSON service for orders, and one of the benchmark's programs.
//
//	server CLIENT [ARGUMENT...]
//
// It listens on a free loopback port, runs the client with the address as its last argument,
// and prints the client's report.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/temper-opt/temper/bench/workloads/aside"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: server CLIENT [ARGUMENT...]")
	}
	if err := serve(os.Args[1:]); err != nil {
		log.Fatalf("server: %v", err)
	}
}

func serve(client []string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: routes(newStore()), ReadTimeout: time.Minute, WriteTimeout: time.Minute}
	go func() { log.Fatalf("server: %v", server.Serve(listener)) }()

	report, err := aside.Run(exec.Command(client[0], append(client[1:], listener.Addr().String())...))
	fmt.Print(report)
	return err
}
