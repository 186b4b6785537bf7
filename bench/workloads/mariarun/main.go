// Mariarun runs MariaDB under sysbench, on a copy of the database in the folder maria. See [database.Main].
//
//	mariarun SERVER SYSBENCH-ARGUMENT...
package main

import (
	"net"
	"path/filepath"
	"syscall"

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
		IsReady: func() bool {
			connection, err := net.Dial("unix", socket)
			return err == nil && connection.Close() == nil
		},
		Address: "SOCKET=" + socket,
		Stop:    syscall.SIGTERM, Abort: syscall.SIGKILL,
	}, nil
}
