package e2e

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const (
	optimizeApp = `temper optimize app -o out --train '{}/bin/app'`
	libwork     = "lib/libwork.so"
)

func TestSmokeFolder(t *testing.T) {
	s := newSite(t, `prefix app; echo text >app/notes`)
	if got := s.rewrites(optimizeApp, libwork); got.module("bin/app").Path != "" || len(got.Warnings) > 0 {
		t.Errorf("a cold module is listed, or there is a warning: %+v", got)
	}
	s.run(`temper verify app out; cmp app/notes out/notes`, "modules +lib/libwork.so")
	s.run(`app/bin/app >want; rm -r app; mkdir far; mv out far/away; same 'cat want' far/away/bin/app`)
}

func TestFolderCountsLibrariesThatComeBeforeTheSearchPath(t *testing.T) {
	s := newSite(t, `library app/lib/libwork.so
		program app/bin/rpath -Lapp/lib -lwork '-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib'
		program app/libexec/real -Lapp/lib -lwork
		echo 'top=$(dirname "$0")/..; LD_LIBRARY_PATH=$top/lib exec "$top/libexec/real"' >app/bin/launcher
		chmod +x app/bin/launcher`)
	for _, name := range []string{"rpath", "launcher"} {
		s.rewrites(`temper optimize app -o out --train {}/bin/`+name, libwork)
		s.run(`same app/bin/` + name + ` out/bin/` + name)
	}
}

func TestFolderSaysWhatIsLoadedByItsFullPath(t *testing.T) {
	s := newSite(t, `library app/lib/libwork.so; library app/plugin.so -DOTHER
		program app/bin/app -Lapp/lib -lwork -Wl,-rpath,"$PWD/app/lib"`)
	s.needNamespaces()
	got := s.rewrites(`temper optimize app -o out --train "{}/bin/app $PWD/app/plugin.so"`, libwork, "plugin.so")
	s.wantIn(got.warnings(), "libwork.so is loaded by its full path.* at "+s.dir+"/app;", "plugin.so is loaded by")
	got = s.rewrites(`temper optimize app -o out --train app/bin/app`, libwork)
	s.wantIn(got.warnings(), "the commands name app by its own path")
	s.run(`app/bin/app app/plugin.so >want; rm -r app; mv out app; same 'cat want' 'app/bin/app app/plugin.so'`)
}

const twoPlugins = `program app/bin/app; library app/a/plugin.so; library app/b/plugin.so -DOTHER`

func TestFolderTellsApartPluginsOfOneName(t *testing.T) {
	s := newSite(t, twoPlugins)
	s.rewrites(`temper optimize app -o out --train 'cd {}; bin/app a/plugin.so b/plugin.so' --save-profile saved`,
		"a/plugin.so", "b/plugin.so")
	s.run(`same 'app/bin/app app/?/plugin.so' 'out/bin/app out/?/plugin.so'`)
	// The same counts give the same bytes.
	s.run(`temper optimize app -o again --profile saved; diff -r out again`)
}

func TestFolderTakesInLibrariesThatLinksLeadOutTo(t *testing.T) {
	s := newSite(t, `prefix app; mkdir usr; mv app/lib/libwork.so usr; ln -s ../../usr/libwork.so app/lib`)
	s.rewrites(optimizeApp, libwork)
	s.run(`temper verify app out; app/bin/app >want; rm -r app usr; same 'cat want' out/bin/app`)
}

func TestFolderNamesAHotModuleOutside(t *testing.T) {
	s := newSite(t, `prefix app; library usr/other.so`)
	s.needSamples()
	got := s.rewrites(`N=150000 temper optimize app -o out --train '{}/bin/app usr/other.so'`, libwork)
	s.wantIn(got.module("usr/other.so").Refused, "lies outside app.*--system")
	s.wantIn(got.warnings(), `usr/other.so takes \d+% of the time.*--system`)
	s.run(`same app/bin/app out/bin/app`)
}

func TestFolderKeepsLinksAndTwins(t *testing.T) {
	s := newSite(t, `program app/check-rdb "$SRC/work.c"; cd app
		cp check-rdb check-aof; ln check-rdb hard; ln -s check-rdb server; chmod 750 check-aof`)
	s.rewrites(`temper optimize app -o out --train {}/server`, "check-rdb")
	s.run(`temper verify app out; same app/server out/server; cd out
		cmp check-rdb check-aof; test hard -ef check-rdb; test ! check-aof -ef check-rdb
		readlink server; stat -c %a check-aof`, "check-rdb\n750\n")
}

func TestFolderGoesOnPastRefusedModules(t *testing.T) {
	s := newSite(t, `prefix app; program app/bin/profiled "$SRC/work.c" -pg
		library app/lib/riscv.so -DOTHER; printf '\363' | dd of=app/lib/riscv.so bs=1 seek=18 conv=notrunc
		head -c 3000 app/lib/libwork.so >app/lib/cut.so`)
	got := s.rewrites(`temper optimize app -o out --all`, "bin/app", libwork)
	s.wantIn(got.module("riscv.so").Refused, "x86-64")
	s.wantIn(got.module("profiled").Refused, "-pg")
	s.run(`temper verify app out; same app/bin/app out/bin/app; cmp app/lib/cut.so out/lib/cut.so`)
	s.fails(`temper optimize app -o none --all --only-module profiled`, "can be rewritten: bin/profiled")

	s.needSamples()
	got = s.rewrites(`temper optimize app -o out --train '{}/bin/app; N=150000 {}/bin/profiled'`, libwork)
	s.wantIn(got.module("profiled").Refused, "-pg")
	s.run(`same app/bin/app out/bin/app`)
}

// adopt copies a program that the test has built, since the site's user may not reach the compilers.
func (s *site) adopt(built, name string) {
	s.t.Helper()
	testenv.Output(s.t, "install", "-m", "755", built, filepath.Join(s.top, "built"))
	s.run(`install -D ../built ` + name)
}

func TestFolderOfGoRustAndStaticPrograms(t *testing.T) {
	s := newSite(t, `program app/static "$SRC/work.c" -static -DSTATIC`)
	s.adopt(goBuild{program: "lines"}.compile(t, calledGo("go1.28.0")).executable(), "app/go")
	rust := tempFile(t, "rust")
	testenv.Output(t, testenv.Need(t, "rustc"), "-O", "testdata/application/steps.rs", "-o", rust)
	s.adopt(rust, "app/rust")

	s.fails(`temper optimize app -o out --train {}/go --only-module go`, "go was built by .* add --allow-unknown-go")
	for _, name := range []string{"go", "rust", "static"} {
		s.rewrites(`temper optimize app -o out --allow-unknown-go --train {}/`+name, name)
		s.run(`same app/` + name + ` out/` + name)
	}
}

func TestFolderIsNeverWrittenTo(t *testing.T) {
	s := newSite(t, `prefix app; echo old >app/log; state app >before`)
	const unchanged = `; cd "$HOME"; same 'cat before' 'state app'; cmp app/log out/log`
	s.run(`temper optimize app -o out --train '{}/bin/app; echo new >>{}/log'`+unchanged, `wrote "log" in a temporary`)
	s.run(`cd app/bin; temper optimize .. -o ../../out --train './app; rm ../log'` + unchanged)
	s.fails(`temper optimize app -o app/out --train {}/bin/app`, "app")
	s.fails(`temper optimize app -o out --train {}/bin/app --save-profile app/saved`, "app")
	s.fails(`temper instrument app -o counting --counts app/counts`, "never written to")
	s.needNamespaces()
	s.run(`temper optimize app -o out --prepare 'rm app/log' --train '{}/bin/app >"$HOME/app/new"'` + unchanged)
	s.run(`same app/bin/app out/bin/app`)
}

func TestFolderTakesAnyName(t *testing.T) {
	s := newSite(t, `prefix app; mv app "it's {} a \"b\" \$c"; ln -s it* link`)
	s.rewrites(`temper optimize it*/ -o "o u't {}/" --train {}/bin/app`, libwork)
	s.rewrites(`temper optimize link -o second --train {}/bin/app`, libwork)
	s.rewrites(`cd it*; temper optimize . -o ../third --train {}/bin/app`, libwork)
	s.run(`diff -r o\ u* second; diff -r second third; same link/bin/app second/bin/app`)
}

func TestFolderOutputAppearsWholeOrNotAtAll(t *testing.T) {
	s := newSite(t, `prefix app`)
	s.fails(`temper optimize app -o out --train {}/bin/none`, `after "sh: .*\{\}/bin/none: `)
	s.fails(`temper optimize app -o out --train '{}/bin/app; mkdir once'`, "the first run passed.*--prepare")
	s.fails(`temper optimize app -o out --all --compare --run {}/bin/none`, `"sh: .*\{\}/bin/none: `)
	s.fails(`temper optimize app -o out --train true`, `\{\}`)
	s.run(`temper optimize app -o out --train '{}/bin/app; test ! -e first || { : >second; sleep 60; }; : >first' &
		until test -e second; do sleep 0.02; done; kill $!; wait $! || ls -A`, `^app\nfirst\nonce\nsecond\n`)

	s.run(optimizeApp + "; " + optimizeApp + "; echo mine >out/notes")
	s.fails(optimizeApp, "notes")
	s.run(`same app/bin/app out/bin/app`)
}

func TestFolderLeavesNothingWhenKilled(t *testing.T) {
	s := newSite(t, `prefix app`)
	s.run(`temper optimize app -o out --train '{}/bin/app; : >started; sleep 60' &
		until test -e started; do sleep 0.02; done; kill -9 $!
		while test -n "$(ls "$TMPDIR")"; do sleep 0.02; done; ls -A`, `^app\nstarted\n`)
}

func TestFolderSaysOnceWhatModulesShare(t *testing.T) {
	s := newSite(t, `prefix app; echo >debug
		for file in app/*/*; do objcopy --add-gnu-debuglink=debug "$file"; done`)
	if got := s.summary(`temper optimize app -o out --all`); len(got.Warnings) != 1 {
		t.Errorf("want one warning: %+v", got)
	} else {
		s.wantIn(got.Warnings[0], "^bin/app.*lib/libwork.so: the link to a separate debug file")
	}
	s.run(`same app/bin/app out/bin/app`)
}

func TestFolderSelections(t *testing.T) {
	s := newSite(t, twoPlugins)
	const both = `temper optimize app -o out --train 'cd {}; bin/app a/plugin.so b/plugin.so' `
	const behavesAlike = `same 'app/bin/app app/?/plugin.so' 'out/bin/app out/?/plugin.so'`
	s.rewrites(both+`--only-module 'b/*'`, "b/plugin.so")
	s.run(behavesAlike)
	s.rewrites(both+`--skip-module b/plugin.so --skip-module app`, "a/plugin.so")
	s.run(behavesAlike)
	s.rewrites(both+`--only shrink`, "b/plugin.so")
	s.run(behavesAlike)
	if got := s.summary(both + `--skip shrink`); got.module("b/plugin.so").Copied != 2 {
		t.Errorf("work and its loop should be copied, and no more: %+v", got)
	}
	s.run(behavesAlike)
	s.fails(both+`--only-module plugn.so`, `no module matches "plugn.so"`)
	s.fails(both+`--only shrnk`, `"shrnk"`)
}

func TestFolderWithoutNamespaces(t *testing.T) {
	s := newSite(t, `prefix app; library app/plugin.so -DOTHER`)
	s.rewrites(`forbid namespaces `+optimizeApp, libwork)
	s.run(`same app/bin/app out/bin/app`)
	s.needSamples()
	got := s.rewrites(`N=150000 forbid namespaces temper optimize app -o out --train '{}/bin/app app/plugin.so'`,
		libwork, "plugin.so")
	s.wantIn(got.warnings(), "plugin.so could not be counted.*cannot make a private mount namespace")
	s.run(`same 'app/bin/app app/plugin.so' 'out/bin/app out/plugin.so'`)
}

func TestFolderWithoutSamples(t *testing.T) {
	s := newSite(t, twoPlugins+"; library app/unused.so -DTAG=1")
	s.rewrites(`forbid perf temper optimize app -o out --train '{}/bin/app {}/a/plugin.so'`, "a/plugin.so")

	// The shares are then those of the counted instructions, and one plugin runs three times as much as the other.
	got := s.rewrites(`forbid sampling temper optimize app -o out `+
		`--train 'cd {}; bin/app a/plugin.so a/plugin.so a/plugin.so ./unused.so'`, "a/plugin.so", "unused.so")
	if ratio := got.module("plugin.so").Share / got.module("unused.so").Share; !(math.Abs(ratio-3) < 0.01) {
		t.Errorf("the ratio of the shares is %g: %+v", ratio, got)
	}
	if len(got.Modules) != 2 {
		t.Errorf("cold modules are listed: %+v", got)
	}
	s.fails(`N=400000 forbid sampling temper optimize app -o out `+
		`--train 'test -e done || {}/bin/app {}/a/plugin.so >done'`, "second time.*--prepare")
	s.run(`same 'app/bin/app app/a/plugin.so app/unused.so' 'out/bin/app out/a/plugin.so out/unused.so'`)
}

func TestFolderOfCounts(t *testing.T) {
	s := newSite(t, twoPlugins+`; temper instrument app -o counting --counts counts
		same 'app/bin/app app/?/plugin.so' 'counting/bin/app counting/?/plugin.so'`)
	s.rewrites(`temper optimize app -o out --profile counts`, "a/plugin.so", "b/plugin.so")
	s.run(`same 'app/bin/app app/?/plugin.so' 'out/bin/app out/?/plugin.so'`)
	s.run(`temper profile show counts`, "% +a/plugin.so", "% +b/plugin.so")
	s.run(`temper profile merge counts -o merged; temper optimize app -o again --profile merged; diff -r out again`)

	// One file takes what is its own, also if it has been built anew.
	s.run(`temper optimize app/b/plugin.so -o one.so --profile counts; cmp one.so out/b/plugin.so`)
	s.run(`library new/b/plugin.so -DOTHER -DTAG=5; temper optimize new/b/plugin.so -o one.so --profile counts
		same 'app/bin/app new/b/plugin.so' 'app/bin/app ./one.so'`)

	s.run(`mkdir other; TEMPER_PROFILE=other counting/bin/app counting/b/plugin.so`)
	s.rewrites(`temper optimize app -o out --profile other`, "b/plugin.so")
	s.fails(`library else/libelse.so -DTAG=7; temper optimize else -o none --profile counts`, "has nothing for any")
	s.fails(`temper optimize else/libelse.so -o none --profile counts`, "3 modules, and none is else/libelse.so")
	s.run(`temper profile convert counts --binary app/a/plugin.so --to fdata -o a.fdata`)
	s.fails(`temper optimize app -o none --profile a.fdata`, "does not say which module.*profile convert")
}

func TestFolderTakesTheProfileOfAnOlderBuild(t *testing.T) {
	s := newSite(t, `program app/bin/app; library app/lib/libwork.so.1.9
		temper optimize app -o out --train '{}/bin/app {}/lib/lib*' --save-profile saved
		rm -r out app/lib/*; library app/lib/libwork.so.2.0.1 -DTAG=5`)
	got := s.rewrites(`temper optimize app -o out --profile saved`, "lib/libwork.so.2.0.1")
	if !got.Modules[0].Profile.Stale {
		t.Errorf("the profile is not said to be stale: %+v", got)
	}
	s.run(`same 'app/bin/app app/lib/*' 'out/bin/app out/lib/*'; library app/lib/libwork.so.2.0.1 -DOTHER -O0`)
	s.fails(`temper optimize app -o out --profile saved --min-match 100%`, "so.2.0.1 .*saved.*profile this build")
}

func TestFolderTakesRecordings(t *testing.T) {
	s := newSite(t, `prefix app; library usr/other.so -DOTHER`)
	s.needSamples()
	s.run(`N=150000 temper record -o first.data -- app/bin/app usr/other.so usr/other.so`)
	got := s.rewrites(`temper optimize app -o out --profile first.data`, libwork)
	s.wantIn(got.module("other.so").Refused, "lies outside")

	s.run(`N=150000 temper record -o second.data -- out/bin/app`)
	s.rewrites(`temper optimize app -o again --profile second.data`, libwork)
	s.fails(`mv out moved; temper optimize app -o again --profile second.data`, "--profiled-binary")
	s.rewrites(`temper optimize app -o again --profile second.data --profiled-binary moved`, libwork)
	s.run(`same app/bin/app again/bin/app`)
}

func TestFolderTakesAGoProgramsOwnProfile(t *testing.T) {
	s := newSite(t, `prefix app`)
	built := tempFile(t, "server")
	goOutput(t, "build", "-o", built, "testdata/application/profiled.go")
	s.adopt(built, "app/bin/server")
	s.rewrites(`app/bin/server cpu.pprof >want; temper optimize app -o out --profile cpu.pprof`, "bin/server")
	s.run(`same 'cat want' 'out/bin/server /dev/null'`)
}
