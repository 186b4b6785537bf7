package layout

// pairQueue is a heap of pairs of chains, the greatest gain first. It has four children to a node, because it
// outgrows the processor's cache and siblings share a line.
type pairQueue []queuedPair

const queueFanOut = 4

type queuedPair struct {
	gain          float64
	pair, version int32
}

func (a queuedPair) before(b queuedPair) bool {
	return a.gain > b.gain || a.gain == b.gain && a.pair < b.pair
}

func (q *pairQueue) push(item queuedPair) {
	heap := append(*q, item)
	i := len(heap) - 1
	for ; i > 0 && item.before(heap[(i-1)/queueFanOut]); i = (i - 1) / queueFanOut {
		heap[i] = heap[(i-1)/queueFanOut]
	}
	heap[i] = item
	*q = heap
}

func (q *pairQueue) pop() queuedPair {
	heap := *q
	n := len(heap) - 1
	top, last := heap[0], heap[n]
	i := 0
	for first := 1; first < n; first = queueFanOut*i + 1 {
		best := first
		for child := first + 1; child < min(first+queueFanOut, n); child++ {
			if heap[child].before(heap[best]) {
				best = child
			}
		}
		if !heap[best].before(last) {
			break
		}
		heap[i], i = heap[best], best
	}
	heap[i] = last
	*q = heap[:n]
	return top
}
