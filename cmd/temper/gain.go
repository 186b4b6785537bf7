package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// gain is a share of the CPU time, written as 3% or 3, or below 1 as a fraction. "none" is one that anything meets.
type gain struct{ share *float64 }

func (g gain) Type() string { return "PERCENT" }

func (g gain) String() string {
	if *g.share == 0 {
		return ""
	}
	return fmt.Sprintf("%g%%", 100**g.share)
}

func (g gain) Set(text string) error {
	if text == "none" {
		*g.share = math.Inf(-1)
		return nil
	}
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if isPercent || math.Abs(share) >= 1 {
		share /= 100
	}
	if err != nil || !(share < 1) {
		return errors.New("give a share below 100%, such as 3%, or none")
	}
	*g.share = share
	return nil
}

func addGainFlag(command *cobra.Command, share *float64, usage string) {
	command.Flags().Var(gain{share}, "min-gain", usage)
}
