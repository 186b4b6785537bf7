package main

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// version is set for a release, with -ldflags='-X main.version=v1.2.3'.
var version string

// describeVersion falls back on what the go command records: a tag, or the commit's date and hash.
func describeVersion() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(version, recorded, "(devel)") + " (" + runtime.Version() + ")"
}
