package boltcli

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/run/output"
)

// job is a command while it runs.
type job struct {
	*Command
	Host
	Outcome
	// files has an output for each flag that names one. Those that Temper's own runs write are here only to be checked.
	files  map[string]*output.File
	folder string // for temporary files, once there are any
}

// run makes all the outputs appear together, also those of the runs that it starts with its context.
func (j *job) run(ctx context.Context) error {
	together, outputs := output.Begin(ctx, j.filesRead()...)
	defer outputs.Discard()
	if err := j.addOutputs(outputs); err != nil {
		return err
	}
	var err error
	switch {
	case j.tool == MergeFdata:
		err = j.merge(ctx, together)
	case j.aggregates():
		err = j.aggregate(ctx, together)
	default:
		err = j.rewrite(together)
	}
	if err != nil {
		return err
	}
	if log := j.files["log-file"]; log != nil {
		if err := log.Write([]byte(j.Text + "\n")); err != nil {
			return err
		}
		j.Text = ""
	}
	warnings, err := outputs.Commit(ctx)
	j.warn(warnings...)
	return err
}

// filesRead returns what no output may replace. The sum of merge-fdata holds all that its profiles did, and so may
// replace one, as it does when a script merges a whole folder into a file there.
func (c *Command) filesRead() []string {
	if c.tool == MergeFdata {
		return c.responseFiles
	}
	paths := slices.Concat(c.inputs, c.profiles(), c.responseFiles)
	for _, flag := range []string{
		"skip-funcs-file", "funcs-file", "funcs-file-no-regex", "function-order", "funcs-file-fop", "print-only-file",
		"dwp",
	} {
		paths = append(paths, c.text(flag))
	}
	return paths
}

func outputFlags() []string { return []string{"o", "w", "generate-function-order", "log-file"} }

func (j *job) addOutputs(outputs *output.Set) (err error) {
	j.files = map[string]*output.File{}
	for _, flag := range outputFlags() {
		if j.outputPath(flag) == "" {
			continue
		}
		access := output.DataFrom(j.inputs...)
		if flag == "o" && j.tool == Bolt && !j.aggregates() {
			access = output.ProgramFrom(j.inputs[0])
		}
		if j.files[flag], err = outputs.Add(j.outputPath(flag), access); err != nil {
			return err
		}
	}
	return nil
}

// outputPath returns the file that a flag names. As in LLVM's tools, a dash is standard output.
func (c *Command) outputPath(flag string) string {
	if path := c.text(flag); path != "-" {
		return path
	}
	return "/dev/stdout"
}

// WritesToStandardOutput reports whether one of the command's files goes there, so that its text must not.
func (c *Command) WritesToStandardOutput() bool {
	return slices.ContainsFunc(outputFlags(), func(flag string) bool {
		return c.outputPath(flag) != "" && output.IsStandardOutput(c.outputPath(flag))
	})
}

func (j *job) temporary(name string) (_ string, err error) {
	if j.folder == "" {
		j.folder, err = os.MkdirTemp("", "temper-")
	}
	return filepath.Join(j.folder, name), err
}

func (j *job) cleanUp() {
	if j.folder != "" {
		_ = os.RemoveAll(j.folder)
	}
}

func (j *job) warn(warnings ...string) { j.Warnings = append(j.Warnings, warnings...) }
