//go:build !go1.24

package main

func inFIPSMode() bool { return false }
