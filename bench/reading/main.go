// Reading measures how fast, and in how much memory, Temper reads large perf.data files beside perf2bolt.
//
//	go run ./bench/reading [flags] PROG [ARG...]
//
// It samples one run of PROG with a timer, takes branch stacks from another by stepping through parts of it,
// and repeats the samples of each up to the sizes to be measured.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// bench holds the settings, and the folder with the recordings.
type bench struct {
	command           []string
	temper, perf2bolt string
	small, large      int // megabytes
	runs, stacks      int
	scratch           string
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.temper, "temper", "", "measure this `program` and not one built from the checkout")
	flag.StringVar(&b.perf2bolt, "perf2bolt", "perf2bolt-22", "the `program` to compare with")
	flag.IntVar(&b.small, "small", 100, "the `megabytes` that both tools read")
	flag.IntVar(&b.large, "large", 1000, "the `megabytes` that only Temper reads")
	flag.IntVar(&b.runs, "runs", 5, "take the median of this many runs")
	flag.IntVar(&b.stacks, "stacks", 3000, "take at most this many branch stacks from the program")
	into := flag.String("write", "", "only write the recordings, into this `folder`")
	flag.Parse()
	b.command = flag.Args()
	if err := b.run(*into); err != nil {
		log.Fatal(err)
	}
}

func (b bench) run(into string) (err error) {
	if len(b.command) == 0 || min(b.runs, b.stacks, b.small, b.large) < 1 {
		return errors.New("give a program with its arguments, and positive numbers")
	}
	if b.command[0], err = exec.LookPath(b.command[0]); err != nil {
		return err
	}
	b.scratch = into
	if into != "" {
		return b.writeRecordings()
	}
	if b.scratch, err = os.MkdirTemp("", "temper-reading-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if b.temper == "" {
		b.temper = filepath.Join(b.scratch, "temper")
		if _, err := execute("go", "build", "-o", b.temper, "github.com/temper-opt/temper/cmd/temper"); err != nil {
			return err
		}
	}
	// The kernel starts a child's peak memory at its parent's, so another process makes the recordings.
	log.Print("recording")
	if _, err := execute(append([]string{"/proc/self/exe", "-write", b.scratch}, os.Args[1:]...)...); err != nil {
		return err
	}
	table, err := b.measureAll()
	if err == nil {
		_, err = fmt.Print(table)
	}
	return err
}
