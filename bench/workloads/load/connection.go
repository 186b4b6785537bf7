package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"net"
	"net/http"
	"net/netip"
	"time"
)

// patience bounds the wait for a response, so that a broken server fails the run instead of hanging it.
const patience = time.Minute

// An exchange is a request and what its response must be like.
type exchange struct {
	method, path, body string
	wantStatus         int
	wantText           string // a part of the body
}

// A connection costs less than an http.Client. The load must outpace the server, whose time would
// otherwise go into falling asleep and waking.
type connection struct {
	socket net.Conn
	reader *bufio.Reader
	body   bytes.Buffer // of the last response
}

// converse sends a shop's requests over one connection, and returns a checksum of the responses' bodies.
func converse(ctx context.Context, server netip.AddrPort, s *shop, requests int) (uint32, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", server.String())
	if err != nil {
		return 0, err
	}
	defer func() { _ = socket.Close() }()
	c := connection{socket: socket, reader: bufio.NewReader(socket)}
	var checksum uint32
	for ; requests > 0 && ctx.Err() == nil; requests-- {
		e := s.next()
		if err := c.perform(e); err != nil {
			return 0, fmt.Errorf("%s %s: %w", e.method, e.path, err)
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, c.body.Bytes())
	}
	return checksum, ctx.Err()
}

func (c *connection) perform(e exchange) error {
	const request = "%s %s HTTP/1.1\r\nHost: localhost\r\nUser-Agent: load\r\nAccept: application/json\r\n" +
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
	if err := c.socket.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(c.socket, request, e.method, e.path, len(e.body), e.body); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	c.body.Reset()
	if _, err := c.body.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode != e.wantStatus || !bytes.Contains(c.body.Bytes(), []byte(e.wantText)) {
		return fmt.Errorf("got status %d and %.200q, want %d and %q",
			response.StatusCode, c.body.Bytes(), e.wantStatus, e.wantText)
	}
	return nil
}
