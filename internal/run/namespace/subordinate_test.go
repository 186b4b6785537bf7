package namespace

import "testing"

func TestLargestRangeByNameOrNumber(t *testing.T) {
	const table = "db:100:10\n# db:1:99\ndba:200:99\n70:300:20\ndb:broken\n"
	if got, want := largestRange(table, []string{"70", "db"}), (idRange{300, 20}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
