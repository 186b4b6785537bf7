package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

// gain is a share of the CPU time, written as 3% or 3, or below 1 as a fraction. "none" is one that anything meets.
type gain struct{ share *float64 }

func (g gain) Type() string { return "PERCENT" }

func (g gain) String() string {
	if *g.share == 0 {
		return ""
	}
	return fmt.Sprintf("%.4g%%", 100**g.share)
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

// A rejection is the result of an optimization whose output did not pass the gate. It has none of a summary's fields
// but the comparison, so that no script takes it for one.
type rejection struct {
	Written    bool               `json:"written"`
	Comparison *temper.Comparison `json:"comparison"`
}

// reportRejection shows the figures behind an error of the gate. For any other error it does nothing.
func reportRejection(command *cobra.Command, err error) {
	e, ok := errors.AsType[*temper.GainError](err)
	if !ok {
		return
	}
	warn(e.Comparison.Warnings...)
	text := func(r *rejection) string { return r.Comparison.Summary() }
	_ = report(command, &rejection{Comparison: e.Comparison}, nil, text) // the gate's error is the one to tell
}
