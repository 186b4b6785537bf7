// Mariarun runs MariaDB under sysbench, on a copy of the database in the folder maria. See [database.Main].
//
//	mariarun SERVER SYSBENCH-ARGUMENT...
package main

import (
	"net"
	"path/filepath"
	"syscall"
	"time"

	"github.com/temper-opt/temper/bench/workloads/database"
)

func main() { database.Main("maria", configure) }

func configure(home database.Home) (database.Setup, error) {
	data := home.Data()
	socket := filepath.Join(data, "socket")
	return database.Setup{
		Arguments: []string{
			"--defaults-file=" + filepath.Join(data, "settings.cnf"),
			"--datadir=" + data, "--tmpdir=" + data, "--socket=" + socket,
		},
		IsReady: func() bool { return greets(socket) },
		Address: "SOCKET=" + socket,
		Stop:    syscall.SIGTERM, Abort: syscall.SIGKILL,
	}, nil
}

// greets reports whether a server answers a connection. MariaDB listens before it has started, and may never end if it
// is told to stop meanwhile.
func greets(socket string) bool {
	const patience = 5 * time.Second
	connection, err := net.Dial("unix", socket)
	if err != nil {
		return false
	}
	defer func() { _ = connection.Close() }()
	if connection.SetReadDeadline(time.Now().Add(patience)) != nil {
		return false
	}
	_, err = connection.Read(make([]byte, 1))
	return err == nil
}
