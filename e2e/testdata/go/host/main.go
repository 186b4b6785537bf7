// Host loads a plugin and unwinds through it. With an argument it also panics across it.
package main

import (
	"fmt"
	"os"
	"plugin"
	"runtime"

	"programs/check"
)

// pluginPath is set by the linker.
var pluginPath string

func main() {
	check.InCopy()
	loaded, err := plugin.Open(pluginPath)
	check.Must(err)
	symbol, err := loaded.Lookup("Twice")
	check.Must(err)
	twice := symbol.(func(func() *int) int)
	check.Equal(twice(produce), 42)
	if len(os.Args) > 1 {
		defer func() { fmt.Println("recovered:", recover()) }()
		twice(func() *int { return nil })
	}
}

func produce() *int {
	check.InCopy()
	runtime.GC()
	check.Show(check.Stack(), "main.produce", "plugin.Twice", "main.main")
	half := 21
	return &half
}
