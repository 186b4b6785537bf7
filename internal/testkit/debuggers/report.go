package debuggers

import (
	"fmt"
	"strings"
)

// A Report says at how many places a debugger shows the same for both programs.
type Report struct {
	Places   int // that were compared
	Inlined  int // of those, the ones in calls that Temper has inlined
	Agreeing int

	// These places were passed over.
	Unreached    int // the output did not stop there in a copy
	Unrepeatable int // runs of the original stopped with different frames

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
}

func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d places agree; %d are in code that Temper inlined\n", r.Agreeing, r.Places, r.Inlined)
	fmt.Fprintf(&text, "%d frames; %d values are the same, of which %d are not optimized out; %d vary between runs\n",
		r.Frames, r.Values, r.KnownValues, r.VaryingValues)
	fmt.Fprintf(&text, "passed over %d places that were not reached, and %d whose frames vary between runs\n",
		r.Unreached, r.Unrepeatable)

	// A caller's frame is seen from many places.
	isShown := map[string]bool{}
	for _, d := range r.Differences {
		key := d.Want + "\n" + d.Got
		if !isShown[key] {
			isShown[key] = true
			want, got := aroundDifference(d.Want, d.Got)
			fmt.Fprintf(&text, "at %#x, from %#x: %s\n    want %s\n    got  %s\n",
				d.Address, d.Origin, d.Subject, want, got)
		}
	}
	return text.String()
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
