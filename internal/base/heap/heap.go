// Package heap is a priority queue that, unlike container/heap, allocates nothing for an item.
package heap

// Item is ordered by Before. For results to repeat, no two items that differ may tie.
type Item[T Item[T]] interface {
	Before(other T) bool
}

// Heap holds its first item at index 0. It has four children to a node, because siblings then share a cache line.
type Heap[T Item[T]] []T

const fanOut = 4

// Push adds an item.
func (h *Heap[T]) Push(item T) {
	*h = append(*h, item)
	items := *h
	i := len(items) - 1
	for ; i > 0 && item.Before(items[(i-1)/fanOut]); i = (i - 1) / fanOut {
		items[i] = items[(i-1)/fanOut]
	}
	items[i] = item
}

// Pop removes the first item and returns it.
func (h *Heap[T]) Pop() T {
	items := *h
	n := len(items) - 1
	top, last := items[0], items[n]
	i := 0
	for first := 1; first < n; first = fanOut*i + 1 {
		best := first
		for child := first + 1; child < min(first+fanOut, n); child++ {
			if items[child].Before(items[best]) {
				best = child
			}
		}
		if !items[best].Before(last) {
			break
		}
		items[i] = items[best]
		i = best
	}
	items[i] = last
	*h = items[:n]
	return top
}
