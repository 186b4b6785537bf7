package plan

import (
	"fmt"
	"os"
	"strconv"
)

func tune(name string, value float64) float64 {
	if v, err := strconv.ParseFloat(os.Getenv("T_"+name), 64); err == nil {
		return v
	}
	return value
}

func noScratch(x callOffer) {
	if tune("DEBUG", 0) > 0 {
		fmt.Fprintf(os.Stderr, "noscratch %x %.0f\n", x.callee.Graph.Function.Addr, x.count())
	}
}
