package database

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestServerThatIgnoresItsStopIsAborted(t *testing.T) {
	home := Home{path: t.TempDir()}
	s, err := start(t.Context(), "/bin/sh", home, Setup{
		Arguments: []string{"-c", "trap '' TERM; : >ready; exec sleep 3600"},
		IsReady: func() bool {
			_, err := os.Stat(filepath.Join(home.path, "ready"))
			return err == nil
		},
		Stop: syscall.SIGTERM, Abort: syscall.SIGKILL,
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := s.stop(time.Millisecond); err == nil || !strings.Contains(err.Error(), "did not stop") {
		t.Errorf("got error %v, want one that says that the server did not stop", err)
	}
}
