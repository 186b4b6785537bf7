// The sample has calls that temper can inline into a function that defers, among calls that the compiler has inlined.
package main

import "fmt"

type box struct{ values [8]int }

func (b *box) first() int { return b.values[0] }
func (b *box) twice() int { return 2 * b.first() }

//go:noinline
func leaf(b *box, n int) int { return n*b.values[7] + b.twice() }

func once(b *box, n int) int { return leaf(b, n) }

//go:noinline
func host(b *box) (n int) {
	defer func() { fmt.Println(recover()) }()
	for i := 0; i < 2; i++ {
		n = once(b, once(b, once(b, once(b, n))))
		n = once(b, once(b, once(b, once(b, n))))
	}
	return n
}

func main() {
	fmt.Println(host(&box{[8]int{1, 7: 3}}), host(nil))
}
