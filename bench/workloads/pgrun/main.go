// Pgrun runs PostgreSQL under pgbench, on a copy of the database in the folder pg. See [database.Main].
//
//	pgrun SERVER PGBENCH-ARGUMENT...
package main

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/temper-opt/temper/bench/workloads/database"
)

func main() { database.Main("pg", configure) }

func configure(home database.Home) (database.Setup, error) {
	port, err := freePort()
	return database.Setup{
		Arguments: []string{"-D", home.Data(), "-p", port},
		// The server's own file tells, since another program may have taken the port meanwhile.
		IsReady: func() bool {
			state, _ := os.ReadFile(filepath.Join(home.Data(), "postmaster.pid"))
			return strings.Contains(string(state), "\nready")
		},
		Address: "PGPORT=" + port,
		Stop:    syscall.SIGINT, Abort: syscall.SIGQUIT,
	}, err
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}
