package verify

import "sync"

const (
	// shortChain is more jumps, counters and padding in a row than nearly any program has. Where longer chains end
	// is remembered, since a transfer may lead into each of their links.
	shortChain = 16
	// endlessLoop is where a cycle of jumps leads.
	endlessLoop = ^uint64(0)
)

// chainEnds remembers where long chains end. Several goroutines may use it at once.
type chainEnds[Link comparable] struct {
	mutex sync.Mutex
	ends  map[Link]uint64
}

// of returns the end of the chain from a link on, or endlessLoop. step gives the next link, or else the end.
func (c *chainEnds[Link]) of(link Link, step func(Link) (next Link, end uint64, last bool)) uint64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.ends == nil {
		c.ends = map[Link]uint64{}
	}
	var passed []Link
	end, done := c.ends[link]
	for !done {
		c.ends[link] = endlessLoop // if the chain comes back here
		passed = append(passed, link)
		link, end, done = step(link)
		if !done {
			end, done = c.ends[link]
		}
	}
	for _, link := range passed {
		c.ends[link] = end
	}
	return end
}
