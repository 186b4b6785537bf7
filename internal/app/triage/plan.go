package triage

import (
	"cmp"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
)

// A Plan says how to optimize. The root package describes its fields.
type Plan struct {
	Inputs []string
	Train  []string
	Setup  workload.Setup
	Folder string
}

func plan(opts Options, census *record.Census, modules []Module) Plan {
	if opts.PID != 0 && hasEnded(opts.PID) {
		return Plan{}
	}
	worthwhile := mostOfTheGain(modules)
	p := Plan{Inputs: []string{app.System}, Train: opts.Run, Setup: opts.Setup}
	if slices.ContainsFunc(worthwhile, func(m Module) bool { return !m.installed }) {
		p.Inputs = nil
		for _, m := range worthwhile {
			p.Inputs = append(p.Inputs, m.file)
		}
		return p
	}
	p.Folder = commonPrefix(census, worthwhile)
	if opts.PID != 0 && census.Traced { // nothing can be recorded, so the server has to be counted
		p.Setup.Serve = commandLine(opts.PID)
	}
	if len(worthwhile) > 1 || !worksAnywhere(worthwhile[0].file) {
		return p
	}
	if opts.PID != 0 && !census.Traced && isSameFile(programOf(opts.PID), worthwhile[0].file) {
		p.Inputs = []string{worthwhile[0].file}
		return p
	}
	if single, ok := p.forOneFile(worthwhile[0].file); ok {
		return single
	}
	return p
}

// mostOfTheGain returns the fewest modules that have nine tenths of the improvable time.
func mostOfTheGain(modules []Module) []Module {
	modules = slices.Clone(modules)
	slices.SortStableFunc(modules, func(a, b Module) int { return cmp.Compare(b.Improvable, a.Improvable) })
	var all, taken float64
	for _, m := range modules {
		all += m.Improvable
	}
	for i, m := range modules {
		taken += m.Improvable
		if taken >= 0.9*all {
			return modules[:i+1]
		}
	}
	return modules
}

// forOneFile returns the plan with {} in the program's place, if each command under test plainly starts with it.
func (p Plan) forOneFile(file string) (_ Plan, ok bool) {
	all := slices.Concat(p.Train, []string{p.Setup.Prepare, p.Setup.Serve, p.Setup.Ready, p.Setup.Warmup})
	if strings.Contains(strings.Join(all, "\n"), "{}") { // as find and xargs have it, and it must stay as it is
		return Plan{}, false
	}
	single := Plan{Inputs: []string{file}, Train: slices.Clone(p.Train), Setup: p.Setup}
	if p.Setup.Serve != "" {
		single.Setup.Serve, ok = withPlaceholder(p.Setup.Serve, file)
		return single, ok
	}
	for i, command := range p.Train {
		single.Train[i], ok = withPlaceholder(command, file)
		if !ok {
			return Plan{}, false
		}
	}
	return single, ok
}

// firstWord matches a command's start up to its program, if the shell takes all that literally.
var firstWord = regexp.MustCompile(`^(\s*(?:\w+=[\w./:,+-]*[ \t]+)*(?:exec[ \t]+)?)([\w./+-]+)(\s|$)`)

// withPlaceholder declines if the program is called by another name than its file's, since many programs go by that.
// It also declines if the name comes again, where it may or may not run the program.
func withPlaceholder(command, file string) (_ string, ok bool) {
	match := firstWord.FindStringSubmatch(command)
	if match == nil {
		return "", false
	}
	before, word := match[1], match[2]
	after := command[len(before)+len(word):]
	name := filepath.Base(file)
	again := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(name) + `($|[^\w./-])`)
	if filepath.Base(word) != name || again.MatchString(after) || strings.Contains(before, "PATH=") {
		return "", false
	}
	found, err := exec.LookPath(word)
	return before + "{}" + after, err == nil && isSameFile(found, file)
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// worksAnywhere reports that nothing suggests that a program finds other files by its own path.
func worksAnywhere(program string) bool { return prefixOf(program) == "" && !searchesOrigin(program) }

// prefixOf returns the folder that has a program in its bin or sbin, unless all programs share that folder.
func prefixOf(program string) string {
	dir := filepath.Dir(program)
	prefix := filepath.Dir(dir)
	home, _ := os.UserHomeDir()
	shared := []string{"/", "/usr", "/usr/local", home, filepath.Join(home, ".local")}
	if name := filepath.Base(dir); name != "bin" && name != "sbin" || slices.Contains(shared, prefix) {
		return ""
	}
	return prefix
}

// searchesOrigin reports whether a program looks for libraries near its own file.
func searchesOrigin(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	runpath, _ := file.DynString(elf.DT_RUNPATH)
	rpath, _ := file.DynString(elf.DT_RPATH)
	return strings.Contains(strings.Join(append(runpath, rpath...), ":"), "ORIGIN")
}

// commonPrefix returns the prefix of a program that ran, if a copy of it would run its own copy of each module.
func commonPrefix(census *record.Census, modules []Module) string {
	for _, program := range census.Files {
		prefix := prefixOf(program.Path)
		isForeign := func(m Module) bool {
			return prefixOf(m.Path) != prefix && (!searchesOrigin(program.Path) || !holdsLibrary(prefix, m.Path))
		}
		if prefix != "" && !slices.ContainsFunc(modules, isForeign) {
			return prefix
		}
	}
	return ""
}

// holdsLibrary reports whether a prefix has a library, or a link to it.
func holdsLibrary(prefix, library string) bool {
	lib := filepath.Join(prefix, "lib")
	entries, _ := os.ReadDir(lib)
	leadsThere := func(e os.DirEntry) bool { return isSameFile(filepath.Join(lib, e.Name()), library) }
	return strings.HasPrefix(library, prefix+"/") || slices.ContainsFunc(entries, leadsThere)
}

func programOf(pid int) string { return proctree.Path(proctree.LiveThread(pid), "exe") }

// commandLine returns the command that started a process. Some servers write their state over their arguments, as one
// text with spaces. Then only the program is known.
func commandLine(pid int) string {
	line, _ := os.ReadFile(proctree.Path(proctree.LiveThread(pid), "cmdline"))
	words := strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")
	if _, err := exec.LookPath(words[0]); err != nil {
		if strings.Contains(words[0], " ") {
			words = words[:1]
		}
		words[0], _ = os.Readlink(programOf(pid))
	}
	for i, word := range words {
		words[i] = launch.Quote(word)
	}
	return strings.Join(words, " ")
}
