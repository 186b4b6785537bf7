// Package reuse lets a worker keep its slices from one piece of work to the next.
package reuse

import "slices"

// Zeroed returns n zero elements, in the memory of old if that is large enough.
func Zeroed[T any](old []T, n int) []T {
	s := slices.Grow(old[:0], n)[:n]
	clear(s)
	return s
}
