package debugfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// shell runs a script in a folder.
func shell(t *testing.T, folder, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = folder
	testenv.OutputOf(t, cmd)
}

// built returns a folder with two stripped programs, one and two, and their debug files.
func built(t *testing.T, flags string) string {
	testenv.Need(t, "gcc")
	testenv.Need(t, "objcopy")
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	shell(t, folder, `for name in one two; do
		echo "#include <stdio.h>
			int $name(FILE *f) { return 0; } int main(void) { return $name(stdin); }" > $name.c
		gcc -g `+flags+` $name.c -o $name
		objcopy --only-keep-debug $name $name.debug
		objcopy --strip-all --add-gnu-debuglink=$name.debug $name
	done`)
	return folder
}

func identityAt(t *testing.T, path string) Identity {
	img, err := elfimage.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(img.Close)
	return IdentityOf(img)
}

func TestFindLooksWhereGDBDoes(t *testing.T) {
	folder := built(t, "-Wl,--build-id")
	want := identityAt(t, folder+"/one")
	for _, place := range []string{
		SystemTree + "/" + PathByBuildID(want.BuildID),
		"/opt/bin/one.debug",
		"/opt/bin/.debug/one.debug",
		SystemTree + "/opt/bin/one.debug",
		SystemTree + "/bin/one.debug",
	} {
		root := t.TempDir()
		// The links are absolute, and mean something only under the root.
		shell(t, root, "mkdir -p opt/bin ."+filepath.Dir(place)+"; ln -s /opt/bin bin; ln -s /kept ."+place+
			"; cp "+folder+"/one opt/bin; cp "+folder+"/one.debug kept")
		file, passedOver := Locator{Root: root, Path: "/bin/one"}.Find(want)
		if file == nil || file.OnHost() != root+"/kept" || !file.Defines("one") || !HasDWARF(file.Image) {
			t.Fatalf("at %s: found %v, and passed over %v", place, file != nil, passedOver)
		}
		file.Close()
	}
}

func TestFindPassesOverAnotherBuild(t *testing.T) {
	for flags, reason := range map[string]string{"-Wl,--build-id": "build id", "-Wl,--build-id=none": "checksum"} {
		folder := built(t, flags)
		shell(t, folder, "mkdir .debug; mv one.debug .debug; cp two.debug one.debug")
		file, passedOver := Locator{Path: folder + "/one"}.Find(identityAt(t, folder+"/one"))
		if file == nil || file.Path != folder+"/.debug/one.debug" {
			t.Fatalf("with %s the right file is not found: %v", flags, passedOver)
		}
		file.Close()
		if len(passedOver) != 1 || !strings.Contains(passedOver[0].Error(), reason) {
			t.Errorf("with %s it passes over %v, want one for its %s", flags, passedOver, reason)
		}
	}
}

func TestSupplement(t *testing.T) {
	testenv.Need(t, "dwz")
	for _, flags := range []string{"", "--dwarf-5"} {
		folder := built(t, "-Wl,--build-id")
		shell(t, folder, "mkdir shared; dwz "+flags+" -r -m shared/common one.debug two.debug")
		file, passedOver := Locator{Path: folder + "/one"}.Find(identityAt(t, folder+"/one"))
		if file == nil {
			t.Fatal(passedOver)
		}
		defer file.Close()
		supplement, err := file.Supplement(file.Image)
		if err != nil || supplement.Path != folder+"/shared/common" || !HasDWARF(supplement.Image) {
			t.Fatalf("dwz %s: %v", flags, err)
		}
		supplement.Close()
		if err := os.Rename(folder+"/two.debug", folder+"/shared/common"); err != nil {
			t.Fatal(err)
		}
		if _, err := file.Supplement(file.Image); err == nil || !strings.Contains(err.Error(), "another build") {
			t.Errorf("dwz %s: another file in its place gives %v", flags, err)
		}
	}
}

func TestDamagedDebugFileIsRefused(t *testing.T) {
	content, err := os.ReadFile(built(t, "") + "/one.debug")
	if err != nil {
		t.Fatal(err)
	}
	for size := 0; size < len(content); size += 61 {
		if _, err := elfimage.ParseDebug(content[:size]); err == nil {
			t.Errorf("its first %d bytes are taken for a whole file", size)
		}
	}
}
