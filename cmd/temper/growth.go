package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// growth is a share of a file's size, written as 10% or 10, or below 1 as a fraction. "none" is no limit.
type growth struct{ share *float64 }

func (g growth) Type() string { return "PERCENT" }

func (g growth) String() string {
	if *g.share == 0 {
		return ""
	}
	return fmt.Sprintf("%.4g%%", 100**g.share)
}

func (g growth) Set(text string) error {
	if text == "none" {
		*g.share = math.Inf(1)
		return nil
	}
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if isPercent || share >= 1 {
		share /= 100
	}
	if err != nil || !(share > 0) {
		return errors.New("give a share above zero, such as 10%, or none")
	}
	*g.share = share
	return nil
}
