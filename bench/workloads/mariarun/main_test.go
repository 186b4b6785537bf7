package main

import (
	"net"
	"testing"
)

func TestServerIsReadyOnlyOnceItGreets(t *testing.T) {
	t.Chdir(t.TempDir()) // the path of a socket must be short
	listener, err := net.Listen("unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	for greeting, want := range map[string]bool{"": false, "hello": true} {
		go func() {
			if connection, err := listener.Accept(); err == nil {
				_, _ = connection.Write([]byte(greeting)) // a failure shows as a missing greeting
				_ = connection.Close()
			}
		}()
		if got := greets("socket"); got != want {
			t.Errorf("with the greeting %q, ready is %v, want %v", greeting, got, want)
		}
	}
}
