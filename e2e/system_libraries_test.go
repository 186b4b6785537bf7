package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// copySystemLibrary returns a private copy of a library that g++ links against.
func copySystemLibrary(t *testing.T, soname string) module {
	t.Helper()
	installed := strings.TrimSpace(testenv.Output(t, testenv.Need(t, "g++"), "-print-file-name="+soname))
	if !filepath.IsAbs(installed) {
		testenv.Missing(t, soname)
	}
	path := filepath.Join(t.TempDir(), soname)
	testenv.WriteProgram(t, path, readFile(t, installed))
	return module{name: soname, path: path}
}

func TestSystemLibraries(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("fixtures/library_user.cc", "g++ -std=c++17 -O1 pie -pthread"))
	libraries := []module{copySystemLibrary(t, "libc.so.6"), copySystemLibrary(t, "libstdc++.so.6")}
	for _, m := range everyMode() {
		t.Run(m.String(), func(t *testing.T) {
			t.Parallel()
			dir, profiles := t.TempDir(), t.TempDir()
			for _, library := range libraries {
				output := filepath.Join(dir, library.name)
				arguments := m.arguments(library.path, output, shellQuote(p.executable()))
				temper(t, nil, append(arguments, "--no-debug-file")...)
			}
			env := []string{"LD_LIBRARY_PATH=" + dir, "TEMPER_PROFILE=" + profiles}
			got := observe(t, env, p.executable(), unseenArgument)
			checkSameBehaviour(t, "unseen", got, p.unseen)
			for _, library := range libraries {
				if !slices.ContainsFunc(got.marks, func(m mark) bool { return m.module == library.name }) {
					t.Errorf("%s never called the program back", library.name)
				}
				checkMarks(t, got.marks, library, filepath.Join(dir, library.name))
			}
			if m.kind == counting {
				files, err := os.ReadDir(profiles)
				must(t, err)
				if len(files) != len(libraries) {
					t.Errorf("TEMPER_PROFILE holds %v, want a file for each library", files)
				}
			}
		})
	}
}
