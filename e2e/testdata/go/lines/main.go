// Lines is a program to debug. Tests find its lines by the words in capitals.
package main

import (
	"fmt"
	"os"
)

//go:noinline
func leaf(length int) {
	fmt.Println("rare", length) // LEAF
}

func scaled(length int) int {
	if length%100 == 7 {
		leaf(length) // SCALED
	}
	return length*3 + 1
}

//go:noinline
func add(total, length int) int {
	return total ^ scaled(length) // ADD
}

func main() {
	total := len(os.Args)
	for i := 0; i < 300; i++ {
		total = add(total, i) // MAIN
	}
	fmt.Println(total)
}
