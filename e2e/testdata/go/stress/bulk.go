package main

import (
	"fmt"

	"programs/check"
)

// Up to Go 1.25, values of these sizes are copied and zeroed by calls into the middle of duffcopy and duffzero.
type (
	medium struct{ words [24]int }
	large  struct{ words [100]int }
	linked struct {
		words [40]int
		node  *node
	}
)

func bulk(unseen bool) {
	check.InCopy()
	sum := 0
	for i := 0; i < 1000; i++ {
		var m [2]medium
		var l [2]large
		m[0].words[i%24], l[0].words[i%100] = i, 2*i
		transfer(&m[1], &m[0], unseen && i%2 == 0)
		transfer(&l[1], &l[0], unseen && i%3 == 0)
		check.That(m[0] == medium{} && l[0] == large{}, "the sources are zeroed")
		sum += m[1].words[i%24] + l[1].words[i%100] + passByValue(linked{node: newNode(i)}, unseen).words[39]
	}
	check.Equal(sum, 4*999*1000/2)
	fmt.Println("sum:", sum)

	if unseen {
		fault := func(operands) int { transfer(nil, &large{}, true); return 0 }
		check.Show(attempt(fault, operands{}), "nil pointer dereference", "main.transfer")
	}
}

//go:noinline
func transfer[T medium | large](to, from *T, byTemporary bool) {
	var zero T
	if byTemporary {
		temporary := *from
		*from = zero
		*to = temporary
		return
	}
	*to = *from
	*from = zero
}

//go:noinline
func passByValue(value linked, unseen bool) linked {
	if unseen {
		var fresh linked
		fresh.words[39] = value.node.value
		return fresh
	}
	value.words[39] = value.node.value
	return value
}
