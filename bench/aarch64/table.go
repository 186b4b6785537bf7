package main

import (
	"fmt"
	"strconv"
)

const tableHead = "| Program | Variant | Taken branches | Calls and returns | Instructions | Hot lines | " +
	"Lines for 99% |\n|---|---|---|---|---|---|---|\n"

func row(program, label string, got, original figures) string {
	text := fmt.Sprintf("| %s | %s |", program, label)
	for i, n := range got.columns() {
		text += " " + withCommas(n)
		if got != original {
			text += fmt.Sprintf(" (%+.1f%%)", 100*(float64(n)/float64(original.columns()[i])-1))
		}
		text += " |"
	}
	return text + "\n"
}

func (f figures) columns() []uint64 {
	return []uint64{f.taken, f.callsAndReturns, f.instructions, f.lines, f.busyLines}
}

func withCommas(n uint64) string {
	if n < 1000 {
		return strconv.FormatUint(n, 10)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
