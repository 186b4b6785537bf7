package infer

// nodeQueue is a binary heap of nodes, the nearest first. A node may be in it more than once.
type nodeQueue []queuedNode

type queuedNode struct {
	distance int64
	node     int32
}

func (q *nodeQueue) push(node int32, distance int64) {
	heap := append(*q, queuedNode{})
	i := len(heap) - 1
	for ; i > 0 && heap[(i-1)/2].distance > distance; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = queuedNode{distance, node}
	*q = heap
}

func (q *nodeQueue) pop() (node int32, distance int64) {
	heap := *q
	n := len(heap) - 1
	top, last := heap[0], heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].distance < heap[child].distance {
			child++
		}
		if heap[child].distance >= last.distance {
			break
		}
		heap[i] = heap[child]
		i = child
	}
	heap[i] = last
	*q = heap[:n]
	return top.node, top.distance
}
