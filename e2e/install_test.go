package e2e

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// checkMainJob has an installed temper optimize a program, far from the sources and with no Go on the path.
func checkMainJob(t *testing.T, installed string) {
	t.Helper()
	p, dir := buildProgram(t, newConfig("programs/calls.c", "gcc -O2 pie")), t.TempDir()
	m := mode{kind: fromProfile}
	cmd := exec.CommandContext(t.Context(), installed, p.rewriteArguments(m, p.modules[0], dir)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + t.TempDir()}
	testenv.OutputOf(t, cmd)
	checkRuns(t, p, m, dir)
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	must(t, watchSources())
	bin, install := t.TempDir(), goCommand(t, "", "install", "./cmd/temper")
	install.Dir = ".."
	install.Env = append(install.Env, "GOBIN="+bin)
	testenv.OutputOf(t, install)
	checkMainJob(t, filepath.Join(bin, "temper"))
}

func TestReleaseArchive(t *testing.T) {
	t.Parallel()
	const script, version, name = "../scripts/release", "v1.2.3", "temper-v1.2.3-linux-amd64"
	must(t, watchSources())
	readFile(t, script) // so that go test sees it change
	first, second := t.TempDir(), t.TempDir()
	testenv.Output(t, script, version, first)
	const otherSettings = `umask 077; TZ=Asia/Tokyo GOAMD64=v3 GOARM64=v9.0 CGO_ENABLED=1 "$@"`
	testenv.Output(t, "sh", "-c", otherSettings, "sh", script, version, second)
	checkSameFile(t, filepath.Join(first, name+".tar.gz"), filepath.Join(second, name+".tar.gz"))
	const unpack = `cd "$1" && sha256sum -c "$2.sha256" && tar -xf "$2"`
	testenv.Output(t, "sh", "-c", unpack, "sh", first, name+".tar.gz")

	top := filepath.Join(first, name)
	installed := filepath.Join(top, "bin", "temper")
	checkMainJob(t, installed)
	if got := testenv.Output(t, installed, "--version"); !strings.HasPrefix(got, "temper version "+version+" ") {
		t.Errorf("the version is %q", got)
	}
	if len(openImage(t, installed).segments(elf.PT_INTERP)) > 0 {
		t.Error("the program is not static")
	}
	if got := namesIn(t, filepath.Dir(installed)); len(got) != 1 {
		t.Errorf("bin holds %v", got)
	}
	for _, link := range []string{"llvm-bolt", "perf2bolt", "merge-fdata"} {
		checkSameFile(t, filepath.Join(top, "bolt", link), installed)
	}

	info, err := buildinfo.ReadFile(installed)
	must(t, err)
	wanted := []string{
		"LICENSE", "README.md", "CHANGELOG.md", "docs/commands.md",
		"licenses/go/LICENSE", "licenses/go.yaml.in/yaml/v3/NOTICE",
	}
	wanted = append(wanted, "licenses/"+info.Main.Path+"/internal/present/report/assets/dagre/*")
	for _, module := range info.Deps {
		wanted = append(wanted, "licenses/"+module.Path+"/*")
	}
	for _, pattern := range wanted {
		if found, _ := filepath.Glob(filepath.Join(top, pattern)); len(found) == 0 {
			t.Errorf("the archive has no %s", pattern)
		}
	}
	checkCompletions(t, top)

	const otherName = "temper-v1.2.3-linux-arm64"
	checkSameFile(t, filepath.Join(first, otherName+".tar.gz"), filepath.Join(second, otherName+".tar.gz"))
	testenv.Output(t, "sh", "-c", unpack, "sh", first, otherName+".tar.gz")
	checkCompletionsMatch(t, top, filepath.Join(first, otherName))
	other := filepath.Join(first, otherName, "bin", "temper")
	got := testenv.OutputOf(t, testenv.Command(t, other, "--version"))
	if testenv.MachineOf(other) != testenv.AArch64 || !strings.HasPrefix(got, "temper version "+version+" ") {
		t.Errorf("%s is for another machine, or its version is wrong: %q", other, got)
	}
}

func checkCompletionsMatch(t *testing.T, top, otherTop string) {
	t.Helper()
	for _, name := range namesIn(t, filepath.Join(top, "completions")) {
		checkSameFile(t, filepath.Join(top, "completions", name), filepath.Join(otherTop, "completions", name))
	}
}

// checkCompletions loads each script in its shell. zsh completes only on a terminal, so there that is all.
func checkCompletions(t *testing.T, top string) {
	env := []string{
		"PATH=" + filepath.Join(top, "bin") + ":" + os.Getenv("PATH"),
		"HOME=" + t.TempDir(),
		"SCRIPTS=" + filepath.Join(top, "completions"),
	}
	const bashCompletion = "/usr/share/bash-completion/bash_completion"
	for _, c := range []struct{ shell, script, want string }{
		{"bash", "source " + bashCompletion + `; source "$SCRIPTS/temper.bash"
			COMP_WORDS=(temper optimize --blocks ext) COMP_CWORD=3
			COMP_LINE=${COMP_WORDS[*]}; COMP_POINT=${#COMP_LINE}; __start_temper; echo "${COMPREPLY[@]}"`, "ext-tsp"},
		{"fish", `source $SCRIPTS/temper.fish; complete -C 'temper optimize --blocks ext'`, "ext-tsp"},
		{"zsh", `fpath=($SCRIPTS $fpath); autoload compinit; compinit -uD; echo $_comps[temper]`, "_temper"},
	} {
		t.Run(c.shell, func(t *testing.T) {
			if _, err := os.Stat(bashCompletion); err != nil && c.shell == "bash" {
				testenv.Missing(t, "bash-completion")
			}
			if got := run(t, env, testenv.Need(t, c.shell), "-c", c.script); strings.TrimSpace(got.stdout) != c.want {
				t.Errorf("got %q, want %q\n%s", got.stdout, c.want, got.stderr)
			}
		})
	}
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// buildCaller builds testdata/caller as a module of its own, with no network.
func buildCaller(t *testing.T) string {
	t.Helper()
	must(t, watchSources())
	root, err := filepath.Abs("..")
	must(t, err)
	const module = "github.com/temper-opt/temper"
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"main.go": readFile(t, "testdata/caller/main.go"),
		"go.sum":  readFile(t, "../go.sum"),
		// Temper's own requirements are those that the module cache is sure to hold.
		"go.mod": []byte(strings.Replace(string(readFile(t, "../go.mod")), module, "example.com/caller", 1) +
			"require " + module + " v0.0.0\nreplace " + module + " => " + strconv.Quote(root) + "\n"),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	build := goCommand(t, "", "build")
	build.Dir = dir
	build.Env = append(build.Env, "GOPROXY=off")
	testenv.OutputOf(t, build)
	return filepath.Join(dir, "caller")
}

func TestAnotherModuleOptimizesAndCancels(t *testing.T) {
	t.Parallel()
	caller, p := buildCaller(t), compile(t, newConfig("fixtures/crash.c", "gcc -O2 pie"))
	// The output's folder is the temporary one too, so whatever is left behind shows there.
	call := func(training string, cancelAt int) (lines, left []string) {
		dir := t.TempDir()
		output := filepath.Join(dir, "output")
		printed := tool(t, []string{"TMPDIR=" + dir}, caller, p.executable(), output, training, strconv.Itoa(cancelAt))
		return strings.Split(strings.TrimSpace(printed), "\n"), namesIn(t, dir)
	}
	all, left := call("{}", 0)
	want := []string{
		"reading", "adding counters", "verifying", "training",
		"inferring", "laying out", "verifying", "comparing", "done",
	}
	if !slices.Equal(slices.Compact(slices.Clone(all)), want) || !slices.Equal(left, []string{"output"}) {
		t.Fatalf("a whole run prints %q and leaves %q", all, left)
	}
	for step := 1; step < len(all); step++ {
		// The stage that was just announced may give way to the next before it looks.
		if lines, left := call("{}", step); lines[len(lines)-1] != "canceled" || len(lines) > step+2 || len(left) > 0 {
			t.Errorf("canceled at step %d, it prints %q and leaves %q", step, lines, left)
		}
	}
	lines, left := call("kill -USR1 $PPID; sleep 3600", 0)
	if !slices.Equal(lines[len(lines)-2:], []string{"training", "canceled"}) || len(left) > 0 {
		t.Errorf("canceled while a command runs, it prints %q and leaves %q", lines, left)
	}
}
