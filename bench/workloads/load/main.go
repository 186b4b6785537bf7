// Load sends a fixed series of requests to the benchmark's server, and checks the responses.
// Only if all are right does it print anything on standard output: a digest of them.
//
//	load [-mix NAME] [-seed N] [-requests N] [-connections N] ADDRESS
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/netip"

	"golang.org/x/sync/errgroup"
)

type config struct {
	server                netip.AddrPort
	mix                   mix
	seed                  uint64
	requests, connections int
}

func main() {
	log.SetFlags(0)
	c, err := parseFlags()
	if err != nil {
		log.Fatalf("load: %v", err)
	}
	digest, err := run(c)
	if err != nil {
		log.Fatalf("load: %v", err)
	}
	fmt.Printf("%d responses, digest %x\n", c.requests, digest)
}

func parseFlags() (c config, err error) {
	mixName := flag.String("mix", "browsing", "the kind of traffic: browsing or ordering")
	flag.Uint64Var(&c.seed, "seed", 1, "chooses the requests")
	flag.IntVar(&c.requests, "requests", 1000, "requests over all connections")
	flag.IntVar(&c.connections, "connections", 16, "keep-alive connections")
	flag.Parse()
	if c.requests < 1 || c.connections < 1 {
		return c, errors.New("-requests and -connections must be at least 1")
	}
	c.server, err = netip.ParseAddrPort(flag.Arg(0))
	if flag.NArg() != 1 || err != nil || !c.server.Addr().IsLoopback() {
		return c, errors.New("want one argument: the server's loopback address and port")
	}
	c.mix, err = mixNamed(*mixName)
	return c, err
}

// run gives each connection a shop of its own, so that no response depends on how they interleave.
func run(c config) ([]byte, error) {
	checksums := make([]uint32, c.connections)
	group, ctx := errgroup.WithContext(context.Background())
	for i := range c.connections {
		share := (c.requests + i) / c.connections
		group.Go(func() (err error) {
			checksums[i], err = converse(ctx, c.server, newShop(i, c.seed, c.mix), share)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	digest := sha256.Sum256(fmt.Append(nil, checksums))
	return digest[:], nil
}
