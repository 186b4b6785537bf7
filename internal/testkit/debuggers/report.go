package debuggers

import (
	"fmt"
	"slices"
	"strings"
)

// A Report says at how many places a debugger shows the same for both programs.
type Report struct {
	Places   int // that were compared
	Inlined  int // of those, the ones in calls that Temper has inlined
	Agreeing int
	// OtherMemory counts the further places at which every difference [Difference.IsInMemory].
	OtherMemory int
	// ShowingMore counts the further places at which every other difference [Difference.IsAddition].
	ShowingMore int

	// These places were passed over.
	Unreached    int // the output did not stop there in a copy
	Unrepeatable int // runs of the original stopped with different frames, or with none

	Frames        int
	Values        int // that are the same in every run
	KnownValues   int // of those, the ones that are not optimized out
	VaryingValues int // that are not the same in the runs of one program

	Differences []Difference
}

// A Difference is one between the programs that no run of either explains.
type Difference struct {
	Address, Origin uint64 // of the place
	Subject         string
	Want, Got       string
	// IsInMemory says that the debugger has read a variable at the same address in both programs. So the memory
	// differs, and not its description. A variable that is not yet set often holds parts of earlier return addresses.
	IsInMemory bool
	// IsAddition says that the output has a value or the frame of a tail call, which the original lacks.
	IsAddition bool
}

func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d places agree; %d are in code that Temper inlined\n", r.Agreeing, r.Places, r.Inlined)
	fmt.Fprintf(&text, "%d more differ only in the content of variables that are read from the same address\n",
		r.OtherMemory)
	fmt.Fprintf(&text, "%d more differ in that the output shows what the original does not\n", r.ShowingMore)
	fmt.Fprintf(&text, "%d frames; %d values are the same, of which %d are not optimized out; %d vary between runs\n",
		r.Frames, r.Values, r.KnownValues, r.VaryingValues)
	fmt.Fprintf(&text, "passed over %d places that were not reached, and %d whose frames vary or never come\n",
		r.Unreached, r.Unrepeatable)
	r.listDifferences(&text, "differences", func(d Difference) bool { return !d.IsInMemory && !d.IsAddition })
	r.listDifferences(&text, "differences in the content of the same memory", func(d Difference) bool {
		return d.IsInMemory
	})
	r.listDifferences(&text, "additions", func(d Difference) bool { return d.IsAddition })
	return text.String()
}

// listDifferences shows the first few that differ in more than their numbers, since a fault shows at many places.
func (r *Report) listDifferences(text *strings.Builder, title string, isListed func(Difference) bool) {
	const mostShown = 25
	isOfOtherSort := func(d Difference) bool { return !isListed(d) }
	list := slices.DeleteFunc(slices.Clone(r.Differences), isOfOtherSort)
	fmt.Fprintf(text, "%d %s\n", len(list), title)
	isShown := map[string]bool{}
	for _, d := range list {
		want, got := aroundDifference(d.Want, d.Got)
		pattern := number.ReplaceAllString(want+"\n"+got, "")
		if !isShown[pattern] && len(isShown) < mostShown {
			isShown[pattern] = true
			fmt.Fprintf(text, "  at %#x, from %#x: %s\n", d.Address, d.Origin, d.Subject)
			fmt.Fprintf(text, "    want %s\n    got  %s\n", want, got)
		}
	}
}

// aroundDifference shortens long texts to the part where they first differ.
func aroundDifference(a, b string) (string, string) {
	const before, longest = 100, 200
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	start := max(0, same-before)
	return fmt.Sprintf("%.*s", longest, a[start:]), fmt.Sprintf("%.*s", longest, b[start:])
}
