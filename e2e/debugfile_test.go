package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/testkit/imagetest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// debugFileTools are the shell functions of these tests.
const debugFileTools = `. "$SRC/debugfiles.sh"; `

func newDebugFileSite(t *testing.T, script string) *site {
	t.Helper()
	for _, tool := range []string{"gdb", "objcopy", "dwz", "eu-strip", "eu-unstrip", "eu-addr2line"} {
		testenv.Need(t, tool)
	}
	return newSite(t, debugFileTools+script)
}

// stoppedInCopy is what the function backtrace prints if the debug file describes the copies.
const stoppedInCopy = `(?s)#0 +step .*work\.c:13.*#1 .*work_loop .*work\.c:19.*step in section \.temper\.hot`

func TestDebugFileIsCarried(t *testing.T) {
	s := newDebugFileSite(t, `mkdir out; whole in/app; whole in/twin; cp in/app fedora; cp in/app own
		dwz -r -m in/shared in/app in/twin; split in/app; eu-strip -f fedora.debug fedora`)
	s.run(`temper optimize in/app -o out/app --all`, `debug file +out/app.debug`)
	s.run(debugFileTools+`backtrace out/app`, stoppedInCopy)
	s.run(debugFileTools + `temper verify in/app out/app; same in/app out/app
		same 'id_of out/app' 'id_of out/app.debug'; test -z "$(nm out/app 2>&-)"
		test -z "$(readelf -lSW out/app.debug 2>&1 >/dev/null | grep -v interpreter)"`)
	// Without its build id, only the link's name and checksum lead to the file.
	s.run(debugFileTools+`objcopy -R .note.gnu.build-id out/app out/plain 2>&-
		addr2line -f -e out/plain "$(copy_of step out/app.debug)"`, `step\n.*work.c:13`)

	s.run(`temper optimize fedora -o out/fedora --all --json`, `"debug_file": "out/fedora.debug"`)
	s.run(debugFileTools+`eu-addr2line -S -e out/fedora "$(copy_of step out/fedora.debug)"`, `^step\n.*work.c:13`)
	s.run(debugFileTools+`eu-unstrip out/fedora out/fedora.debug -o joined; same ./fedora ./joined
		addr2line -f -e joined "$(copy_of step joined)"`, `step\n.*work.c:13`)

	s.run(debugFileTools+`temper optimize own -o out/own --all --debug-output tree/; same ./own out/own
		nm out/own | grep -q step; test -z "$(readelf -S out/own | grep debug_info)"
		backtrace out/own -iex "set debug-file-directory $HOME/tree"`, stoppedInCopy)
	s.run(debugFileTools+`temper instrument in/app -o out/counting --counts counts; backtrace out/counting`,
		`(?s)#0 .*step .*work\.c:13`)
}

func TestDebugFileOfAnUnpackedPackage(t *testing.T) {
	s := newDebugFileSite(t, `whole app; whole twin; shared=/usr/lib/debug/.dwz/app.debug
		mkdir -p "package${shared%/*}"; dwz -m "package$shared" -M "$shared" app twin
		split app; install_by_id app package/usr/lib/debug`)
	for _, given := range []string{"package", "package/usr/lib/debug/.build-id/*/*"} {
		s.run(debugFileTools+`temper optimize app -o out --all --debug-file `+given+`; backtrace out`, stoppedInCopy)
	}
}

func TestDebugFileChangesNoCode(t *testing.T) {
	s := newDebugFileSite(t, `whole app; strip -g app; split app; temper instrument app -o counting --counts counts
		./counting`)
	for _, flags := range []string{"", " --max-growth 90%"} {
		s.run(debugFileTools + `temper optimize app -o with --profile counts` + flags + `
			temper optimize app -o without --no-debug-file --profile counts` + flags + `
			same 'code_of with' 'code_of without'; test ! -e without.debug
			nm with.debug | grep -q "^$(copy_of work_loop with.debug) "; test -z "$(nm with.debug | grep func_)"`)
	}
}

func TestDebugFileMistakesLoseNothing(t *testing.T) {
	s := newDebugFileSite(t, `whole in/app; split in/app; whole other -DTAG=1; split other; state in >before`)
	const optimize = `temper optimize in/app --train 'touch trained; {}' `
	s.fails(optimize+`-o out --debug-file other.debug`, `other.debug is of another build: its build id`)
	s.fails(optimize+`-o out --debug-file before`, `before is not an ELF file`)
	s.fails(`cp in/app lone; temper optimize lone -o out --all --debug-file "$SRC"`, `has no debug file for lone`)
	s.fails(`temper optimize lone -o out --all --debug-output out.debug`, `lone has neither DWARF nor symbols`)
	s.fails(optimize+`-o in/app.debug`, `writing in/app.debug would replace`)
	s.fails(optimize+`-o out --debug-output in/app.debug`, `writing in/app.debug would replace`)
	s.fails(optimize+`-o out --debug-output other`, `would replace the program other`)
	s.fails(optimize+`-o out --debug-output out`, `writing out would replace out`)
	s.run(`test ! -e trained`)
	s.fails(`temper optimize in/app -o out --debug-output new/ --train false`, `false`)
	s.run(`same 'cat before' 'state in'; test ! -e out; test ! -e new`)

	s.run(`cp other.debug kept; chmod 600 in/app.debug; for round in 1 2; do temper optimize in/app -o other --all; done
		cmp other.debug kept; stat -c %a other.2.debug; test ! -e other.3.debug`, `other.2.debug\n600\n$`)
	s.run(`cp other.debug in/app.debug; temper optimize in/app -o out --all; test ! -e out.debug`,
		`warning: a debug file is ignored: .*in/app.debug is of another build`)
}

func TestDebugFilesOfAFolder(t *testing.T) {
	s := newDebugFileSite(t, `prefix app -g; strip app/bin/app; split app/lib/libwork.so
		library app/lib/plugin.so -g -DOTHER; split app/lib/plugin.so; install_by_id app/lib/plugin.so symbols`)
	const optimize = `temper optimize app -o out --all --debug-file symbols`
	s.run(optimize+"; "+optimize, `debug file out/lib/libwork.so.debug`, `debug file out/lib/.debug/plugin.so.debug`)
	s.run(debugFileTools+`temper verify app out; backtrace out/bin/app`, stoppedInCopy)
	s.run(debugFileTools+`addr2line -f -e out/lib/plugin.so "$(copy_of shrink out/lib/.debug/plugin.so.debug)"`,
		`shrink\n.*work.c:9`)

	s.run(debugFileTools+optimize+` --debug-output symbols; test ! -e out/lib/.debug; temper verify app out
		backtrace out/bin/app -iex "set debug-file-directory $HOME/symbols"`, stoppedInCopy)
	s.fails(`temper optimize app/lib/libwork.so -o stray --only step --all >/dev/null; mv stray.debug out
		temper verify app out`, `stray.debug is not the debug file of a rewritten module`)
}

func TestDebugFilesOfTheSystem(t *testing.T) {
	s := newDebugFileSite(t, `prefix usr -g; split usr/lib/libwork.so`)
	s.needNamespaces()
	s.rewritesOwn(optimizeSystem+` --no-inline`, installedWork)
	s.run(debugFileTools+`temper verify --system fast; under='temper run fast --' backtrace usr/bin/app`, stoppedInCopy)

	if _, err := os.Stat(debugfile.SystemTree); err != nil {
		testenv.Missing(t, debugfile.SystemTree)
	}
	s.run(debugFileTools + `install_by_id usr/lib/libwork.so symbols`)
	s.rewritesOwn(optimizeSystem+` --no-inline --debug-file symbols`, installedWork)
	s.run(debugFileTools+`temper verify --system fast; under='temper run fast --' backtrace usr/bin/app`, stoppedInCopy)
}

func TestDebugFilesOfAnImage(t *testing.T) {
	t.Parallel()
	app, dir := ociStaticApp(t, "-g"), t.TempDir()
	objcopy := testenv.Need(t, "objcopy")
	testenv.Output(t, objcopy, "--only-keep-debug", app, app+".debug")
	testenv.Output(t, objcopy, "--strip-all", "--add-gnu-debuglink="+app+".debug", app)
	built := ociImageOf(t, app)
	described := imagetest.File("usr/lib/debug/opt/app.debug", string(readFile(t, app+".debug"))).WithMode(0o640)
	built.Layers = append(built.Layers, imagetest.Layer{described})
	in, out := built.WriteLayout(t, dir, "in"), "oci:"+dir+":out"
	ociFails(t, "--debug-output", "optimize", in, "-o", out, "--train", "{}", "--debug-file", filepath.Dir(app))
	ociTemper(t, "optimize", in, "-o", out, "--train", "{}")
	ociWant(t, "verified", ociTemper(t, "verify", in, out).paths(), []string{"/opt/app"})

	root := ociUnpack(t, out)
	added, _ := filepath.Glob(root + debugfile.SystemTree + "/.build-id/*/*.debug")
	if len(added) != 1 {
		t.Fatalf("the output has the debug files %v, want one", added)
	}
	info, err := os.Stat(added[0])
	must(t, err)
	ociWant(t, "mode", info.Mode(), 0o640)
	shown := testenv.Output(t, testenv.Need(t, "gdb"), "-nx", "-batch", "-iex",
		"set debug-file-directory "+root+debugfile.SystemTree, "-ex", "break work", root+"/opt/app")
	(&site{t: t}).wantIn(shown, `work\. \(\d+ locations\)`)
}
