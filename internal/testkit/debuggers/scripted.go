package debuggers

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

var (
	//go:embed scripts/visit.py
	visitScript string
	//go:embed scripts/gdb.py
	gdbScript string
	//go:embed scripts/lldb.py
	lldbScript string
)

// GDB returns the debugger that runs a gdb command.
func GDB(path string) Debugger {
	return scripted(path, gdbScript, "-batch", "-nx", "-iex", "set debuginfod enabled off", "-x", scriptName)
}

// LLDB returns the debugger that runs an lldb command.
func LLDB(path string) Debugger {
	return scripted(path, lldbScript, "--batch", "--no-lldbinit", "-o", "command script import ./"+scriptName)
}

// The files by which a script gets its work and answers, in the folder of the launch.
const (
	scriptName  = "visit_places.py"
	requestName = "request.json"
	sessionName = "session.json"
)

type request struct {
	Path    string   `json:"path"`
	Args    []string `json:"args,omitempty"`
	Env     []string `json:"env,omitempty"`
	Stdin   string   `json:"stdin,omitempty"`
	Seed    byte     `json:"seed"`
	Entry   uint64   `json:"entry"`
	Places  []Place  `json:"places"`
	Connect []string `json:"connect,omitempty"`
}

func scripted(path, script string, args ...string) Debugger {
	return func(ctx context.Context, l Launch, places []Place) (session Session, err error) {
		if err := writeRequest(l, places, visitScript+script); err != nil {
			return session, err
		}
		cmd := l.command(ctx, path, args...)
		output, runErr := cmd.CombinedOutput()
		answer, readErr := os.ReadFile(filepath.Join(l.Dir, sessionName))
		if err := errors.Join(runErr, readErr); err != nil {
			return session, failure(cmd, err, output)
		}
		err = json.Unmarshal(answer, &session)
		return session, err
	}
}

func writeRequest(l Launch, places []Place, script string) error {
	entry, err := entryPoint(l.Path)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(request{l.Path, l.Args, l.Env, l.Stdin, l.Seed, entry, places, l.connect})
	if err != nil {
		return err
	}
	return errors.Join(
		os.RemoveAll(filepath.Join(l.Dir, sessionName)),
		os.WriteFile(filepath.Join(l.Dir, requestName), encoded, 0o644),
		os.WriteFile(filepath.Join(l.Dir, scriptName), []byte(script), 0o644),
	)
}

func entryPoint(path string) (uint64, error) {
	img, err := elfimage.Open(path)
	if err != nil {
		return 0, err
	}
	defer img.Close()
	return img.Header.Entry, nil
}
