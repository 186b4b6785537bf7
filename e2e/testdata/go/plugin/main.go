// Plugin is loaded by host. It imports nothing, since each package must be compiled anew for a plugin.
package main

// Twice calls back into the host, with a pointer that only this frame holds.
func Twice(produce func() *int) int {
	first := produce()
	return *produce() + *first
}

func main() {}
