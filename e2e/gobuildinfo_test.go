package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestGoProgramWithoutBuildInformation(t *testing.T) {
	t.Parallel()
	const source = `package main
		var known = []string{KNOWN}
		func main() { println(len(known), known[0]) }`
	for known, taken := range map[string]bool{`"go1.22"`: true, `"go1.22.1"`: false} {
		dir := t.TempDir()
		program, output := filepath.Join(dir, "program"), filepath.Join(dir, "output")
		testenv.WriteProgram(t, program+".go", []byte(strings.Replace(source, "KNOWN", known, 1)))
		testenv.Output(t, testenv.Need(t, "go"), "build", "-o", program, program+".go")
		file := readFile(t, program)
		info := openImage(t, program).Section(".go.buildinfo")
		clear(file[info.Offset:][:info.Size])
		testenv.WriteProgram(t, program, file)

		got := tryTemper(t, nil, "optimize", program, "-o", output, "--train", "{}")
		if !taken {
			if got.status != 1 || !strings.Contains(got.stderr, "no build information") {
				t.Errorf("with two versions to choose from: got %+v", got)
			}
		} else if got.status != 0 || got.stderr != "" || run(t, nil, output) != run(t, nil, program) {
			t.Errorf("the output fails or differs: %+v", got)
		}
	}
}
