package record

import (
	"strings"
	"sync"
	"time"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// Watch is a census that is being taken. Its methods may be called from any goroutine.
type Watch struct {
	mutex   sync.Mutex
	sampler sampler // nil once stopped
	live    *perfdata.Live
	census  Census
	taken   time.Time // when the samples last moved from live to census
}

// sampler is a way to take samples. Each tells what it has seen in the form of the kernel's records.
type sampler interface {
	// round returns the records since the last round, and how long to wait for the next.
	round() (records []byte, pause time.Duration)
	// reset returns the records up to now. No later round has a sample from before.
	reset() []byte
	// finish ends the sampling, notes its shortcomings in c, and returns the last records.
	finish(c *Census) []byte
}

// tree names the processes to watch.
type tree struct {
	root     int
	withRoot bool
}

// StartWatch samples a process, its threads and all its descendants, present and future, until [Watch.Stop].
func StartWatch(pid int) (*Watch, error) { return startWatch(pid, true) }

// StartWatchBelow is like [StartWatch], but leaves out the time and the files of the process itself. That is a
// supervisor, and its children count from when they run a program of their own.
func StartWatchBelow(pid int) (*Watch, error) { return startWatch(pid, false) }

func startWatch(pid int, withRoot bool) (*Watch, error) {
	pid, err := findProcess(pid)
	if err != nil {
		return nil, err
	}
	s, err := newEventSampler(tree{pid, withRoot})
	if err != nil {
		return startTracing(tree{pid, withRoot})
	}
	return watchWith(s), nil
}

// startTracing is for where perf events are refused, as Debian's and Ubuntu's kernels and Docker do by default.
func startTracing(t tree) (*Watch, error) {
	s, err := newTraceSampler(t)
	if err != nil {
		return nil, err
	}
	return watchWith(s), nil
}

func watchWith(s sampler) *Watch {
	live := perfdata.NewLive(perfdata.Event{Attr: timerEvent(defaultFrequency)})
	w := &Watch{sampler: s, live: live, taken: time.Now()}
	pause, _ := w.step()
	go func() {
		for going := true; going; {
			time.Sleep(pause)
			pause, going = w.step()
		}
	}()
	return w
}

func (w *Watch) step() (pause time.Duration, going bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.sampler == nil {
		return 0, false
	}
	records, pause := w.sampler.round()
	w.add(records)
	// Until it is taken, code with no file is counted by address, and a JIT never runs out of new addresses.
	if time.Since(w.taken) > 5*time.Second {
		w.census.takeFrom(w.live)
		w.taken = time.Now()
	}
	return pause, true
}

func (w *Watch) add(records []byte) {
	if w.live.AddRound(records) != nil { // there are more files or processes than fit in memory
		w.census.Lost++
	}
}

// Reset drops the samples so far, such as those of a server's start. The files remain known.
func (w *Watch) Reset() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.sampler == nil {
		return
	}
	w.add(w.sampler.reset())
	records, _ := w.sampler.round() // lets the round before it through
	w.add(records)
	w.live.Take()
	w.census = Census{}
}

// Stop ends the watch, whether or not the processes still run. Further calls return the same census.
func (w *Watch) Stop() *Census {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.sampler != nil {
		w.add(w.sampler.finish(&w.census))
		w.add(nil) // lets the last round through
		w.census.takeFrom(w.live)
		w.sampler, w.live = nil, nil
	}
	return &w.census
}

// censusMappings returns the code of a process as the kernel's records would have it: with inodes, and with paths from
// the process's own root. In /proc they are from the reader's root, if they are under it.
func censusMappings(pid int) ([]perfdata.Mapping, error) {
	thread := proctree.LiveThread(pid)
	mappings, err := codeMappings(thread)
	root := proctree.Root(thread)
	for i := range mappings {
		m := &mappings[i]
		m.PID, m.BuildID = uint32(pid), nil
		if root != "/" && strings.HasPrefix(m.Path, root+"/") {
			m.Path = m.Path[len(root):]
		}
	}
	return mappings, err
}
