package graphfile

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
)

func records(t *testing.T, text string) []Record {
	t.Helper()
	list, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestFieldsAreSetAndAllElseIsKept(t *testing.T) {
	const input = `{"z": {"count": 1e6, "blocks": [{}]}, "name": "f<\u00e9>", "sum": 0,
		"blocks": [{"c\u006funt": null, "size": 16.0, "Count": 3}, {}], "edges": null}`
	const want = `{"z":{"count":1e6,"blocks":[{}]},"name":"f<é>",` +
		`"blocks":[{"size":16.0,"Count":3,"count":7},{"count":8}],"edges":null,` +
		`"sum":18446744073709551616,"score":1e-7}` + "\n"
	got, err := records(t, input)[0].With(
		OfBlocks("count", []uint64{7, 8}),
		OfEdges("count", []uint64(nil)),
		OfGraph("sum", new(big.Int).Lsh(big.NewInt(1), 64)),
		OfGraph("score", 1e-7),
	)
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestValueThatJSONLacksIsAnError(t *testing.T) {
	_, err := records(t, `{"blocks":[{}]}`)[0].With(OfGraph("score", math.NaN()))
	if err == nil || !strings.Contains(err.Error(), "score") {
		t.Errorf("got %v", err)
	}
}

func TestRecordsKnowTheirLinesAndEndAtTheFirstThatIsNoJSON(t *testing.T) {
	list := records(t, "\n{\"a\":\n\"}\"}{}\r\n\n{}, {}\n{}\n")
	var lines []int
	for _, r := range list {
		lines = append(lines, r.Line)
	}
	if want := []int{2, 3, 5, 5}; !slices.Equal(lines, want) {
		t.Fatalf("got records on lines %v, want %v", lines, want)
	}
	if _, err := list[3].Graph(); err == nil || !strings.Contains(err.Error(), "invalid character ','") {
		t.Errorf("got %v", err)
	}
}
