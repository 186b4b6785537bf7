package compare

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/workload"
)

func TestOutputFilesDiffer(t *testing.T) {
	skipIfShort(t)
	const write = "mkdir -p out/deep; echo 1 >out/deep/x; "
	for _, c := range []struct {
		name, b, file string
		want          Difference
	}{
		{"content", "echo 2 >out/deep/x", "out/deep/x", FileContent},
		{"left from the baseline's turn", "", "out/deep/x", FileMissing},
		{"removed", "rm out/deep/x", "out/deep/x", FileMissing},
		{"one more", write + "touch out/y", "out/y", FileExtra},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := compareScripts(t, write, c.b, Options{Outputs: []string{"o?t"}})
			d, ok := errors.AsType[*DifferenceError](err)
			if !ok || d.File != c.file || d.Difference != c.want || !strings.Contains(d.Error(), c.file) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOutputFilesAgree(t *testing.T) {
	skipIfShort(t)
	const script = `echo 1 >same; echo $$ >varies; [ -e once ] || touch once; echo 1 >"$0.out"`
	// The first pattern matches the programs too, which are inputs.
	r, err := compareScripts(t, script, script, Options{Outputs: []string{"*", "{}.out", "a"}, Rounds: MinRounds})
	if err != nil {
		t.Fatal(err)
	}
	if want := (&Files{Same: 2, Unchecked: []string{"once", "varies"}}); !reflect.DeepEqual(r.Files, want) {
		t.Errorf("got %+v, want %+v", r.Files, want)
	}
	if !strings.Contains(strings.Join(r.Warnings, "\n"), `none of the files that match "a"`) {
		t.Errorf("got the warnings %q", r.Warnings)
	}
	if _, err := os.Stat("b"); err != nil {
		t.Error(err)
	}
}

func TestBadPatterns(t *testing.T) {
	for pattern, want := range map[string]string{"*.o": `no file matches "*.o"`, "[": "not a valid pattern"} {
		_, err := compareScripts(t, "", "", Options{Outputs: []string{pattern}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestPatternsFollowTheScene(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	original, copied := filepath.Join(top, "app"), filepath.Join(top, "copy[1]")
	err = errors.Join(os.Mkdir(original, 0o755), os.Mkdir(copied, 0o755), os.WriteFile(copied+"/x.o", nil, 0o644))
	if err != nil {
		t.Fatal(err)
	}
	scene := launch.Scene{Program: copied, Dir: top, Binds: []namespace.Bind{{Source: copied, Target: original}}}
	for pattern, name := range map[string]string{
		"{}/*.o": "{}/x.o", "{}": "{}/x.o", "app/*.o": "app/x.o", "app": "app/x.o", "./app/": "app/x.o",
		original + "/x.o": original + "/x.o",
	} {
		files, _, err := listFiles(scene, "", []string{pattern})
		if err != nil || len(files) != 1 || files[name].path != copied+"/x.o" {
			t.Errorf("%s: got %+v, %v", pattern, files, err)
		}
	}
}

// serverDoing is a server that runs a command when it is asked to stop, and creates "up" once it can be.
func serverDoing(atStop string) string {
	return "trap '" + atStop + "' TERM; sleep 1000 & touch up; wait"
}

func TestServersDiffer(t *testing.T) {
	skipIfShort(t)
	for _, c := range []struct {
		name, b string
		want    Difference
	}{
		{"file written at the stop", serverDoing("echo 2 >saved; exit 0"), FileContent},
		{"status", serverDoing("echo 1 >saved; exit 3"), ServerStatus},
		{"crash", "kill -SEGV $$", ServerFails},
	} {
		t.Run(c.name, func(t *testing.T) {
			setup := workload.Setup{Prepare: "rm -f up", Serve: "exec {}", Ready: "test -e up"}
			opts := Options{Commands: []string{"true"}, Setup: setup, Outputs: []string{"saved"}}
			_, err := compareScripts(t, serverDoing("echo 1 >saved; exit 0"), c.b, opts)
			if d, ok := errors.AsType[*DifferenceError](err); !ok || d.Difference != c.want {
				t.Errorf("got %v", err)
			}
		})
	}
}
