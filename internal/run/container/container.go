// Package container runs an unpacked image's entry point with no container engine, much as
// `docker run --network host -i` would.
//
// There is no PID namespace, so the processes stay ordinary descendants of the caller, which samples, times and signals
// them. It follows that this is no sandbox: the image's programs are trusted as far as the user's own. Its files are
// not, and none can make this package write outside the root.
package container

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
)

// Spec says what to run.
type Spec struct {
	// Root is the unpacked root file system, a scratch copy that may be written to. It is looked up anew for each run.
	Root string
	// These are as in the OCI configuration. User is name, uid, name:group or uid:gid.
	Entrypoint, Cmd, Env []string
	WorkingDir, User     string
	// Mounts show paths of the host inside. A missing mount point is made, unless it lies in another of the mounts.
	Mounts []namespace.Bind
	// PassEnv names variables that are passed in from the caller's environment when they are set there.
	PassEnv []string
	// Emulator, if it is not empty, starts an entry point of another architecture. It comes from [FindEmulator].
	Emulator []string
	// Lender is the address of a [Loan], if there is one.
	Lender string
}

// WriteCommand writes an executable file at path, and its spec beside it. Running the file runs the entry point, with
// any arguments in place of Cmd. It works for as long as this program's own file stays in place.
func WriteCommand(path string, spec Spec) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	specPath := path + ".spec"
	spec.Mounts = slices.Clone(spec.Mounts)
	hostPaths := []*string{&specPath, &spec.Root}
	for i := range spec.Mounts {
		hostPaths = append(hostPaths, &spec.Mounts[i].Source)
	}
	if err := makeAbsolute(hostPaths); err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(spec); err != nil {
		return err
	}
	script := fmt.Sprintf("#!/bin/sh\nexec %s %s %s \"$@\"\n", launch.Quote(self), startMarker, launch.Quote(specPath))
	return errors.Join(os.WriteFile(specPath, encoded.Bytes(), 0o600), writeExecutable(path, script))
}

// makeAbsolute lets the command run from any folder.
func makeAbsolute(paths []*string) error {
	for _, path := range paths {
		if *path == "" {
			return errors.New("a container's root or mount has an empty path")
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		*path = absolute
	}
	return nil
}

// writeExecutable holds off forks: a child would inherit the descriptor, and the file would be too busy to run.
func writeExecutable(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o755)
}

func readSpec(path string) (spec Spec, err error) {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return spec, err
	}
	err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&spec)
	return spec, err
}
