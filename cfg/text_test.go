package cfg_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func TestJSONKeepsEverything(t *testing.T) {
	for seed := range graphtest.Trials(200) {
		r := rand.New(rand.NewPCG(seed, 2))
		g := graphtest.Random(r, 6, 9, func() uint64 { return r.Uint64() >> r.IntN(65) })
		for i := range len(g.Edges) / 2 {
			g.Edges[i].Prob = cfg.Probability{Value: r.Float64() * float64(i%2), Known: true}
		}
		var read cfg.Graph
		text, err := json.Marshal(g)
		if err == nil {
			err = json.Unmarshal(text, &read)
		}
		if err != nil || !slices.Equal(read.Blocks, g.Blocks) || !slices.Equal(read.Edges, g.Edges) {
			t.Fatalf("%s is read back as %+v, %v", text, read, err)
		}
	}
}

func TestWholeNumbersMayBeWrittenAsFloats(t *testing.T) {
	var g cfg.Graph
	err := g.UnmarshalJSON([]byte(`{"blocks":[{"size":16.0,"instrs":null,"count":1.5e19},{"count":null}]}`))
	if want := []cfg.Block{{Size: 16, Count: cfg.Known(15e18)}, {}}; err != nil || !slices.Equal(g.Blocks, want) {
		t.Errorf("got %+v, %v", g.Blocks, err)
	}
}

func TestOtherCapitalsAndNullSetNothing(t *testing.T) {
	var g cfg.Graph
	const text = `{"name":null,"blocks":[{"size":4,"Size":8,"COUNT":"x","exit":null}],"edges":null}`
	err := json.Unmarshal([]byte(text), &g)
	if want := []cfg.Block{{Size: 4}}; err != nil || !slices.Equal(g.Blocks, want) {
		t.Errorf("got %+v, %v", g.Blocks, err)
	}
}

func TestNameIsWrittenReadably(t *testing.T) {
	got, err := cfg.Graph{Name: "f<a&b>\xff", Blocks: make([]cfg.Block, 1)}.MarshalJSON()
	if want := `{"name":"f<a&b>` + "\ufffd" + `","blocks":[{"size":0}],"edges":[]}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestBadJSONIsRefusedWithItsField(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{`{"blocks":[{},{"count":-1}]}`, "blocks[1].count must be a whole number from 0 to 2^64 - 1, not -1"},
		{`{"blocks":[{"count":18446744073709551616}]}`, "blocks[0].count must be a whole number from 0"},
		{`{"blocks":[{"count":1e999999999}]}`, "blocks[0].count must be a whole number from 0"},
		{`{"blocks":[{"size":1e19}]}`, "blocks[0].size must be a whole number, not 1e19"},
		{`{"blocks":[{"size":1.5}]}`, "blocks[0].size must be a whole number, not 1.5"},
		{`{"blocks":[{"size":"4"}]}`, "blocks[0].size must be a whole number"},
		{`{"blocks":[{"exit":1}]}`, "blocks[0].exit must be true or false"},
		{`{"blocks":[null]}`, "blocks[0] must be an object"},
		{`{"blocks":{}}`, "blocks must be an array"},
		{`{"blocks":[{}],"edges":[{"from":0}]}`, "edges[0].to is missing"},
		{`{"blocks":[{}],"edges":[{"from":0,"to":0,"prob":1.5}]}`, "edges[0].prob is 1.5"},
		{`{"blocks":[{"size":1,"size":2}]}`, "in blocks[0].size: duplicate"},
		{`{"blocks":[{"size":1},]}`, "bad JSON at byte 22, in blocks"},
		{`{"blocks":[{"size":`, "ends in the middle of blocks[0].size"},
		{`[]`, "the graph must be an object"},
		{`{}`, "blocks is empty"},
		{`{"blocks":[{}],"edges":[{"from":null,"to":0}]}`, "edges[0].from is missing"},
		{`{"blocks":[{}],"edges":[{"From":0,"to":0}]}`, "edges[0].from is missing"},
		{`{"blocks":[{}],"edges":[{"from":0,"to":0,"prob":"1"}]}`, "edges[0].prob must be a number"},
		{`{"blocks":[{}],"edges":[{"from":0,"to":0,"prob":1e999}]}`, "edges[0].prob must be a number from 0 to 1"},
		{`{"blocks":[{}],"extra":{"a":1,"a":2}}`, "in extra.a: duplicate"},
		{`{"blocks":[{}],"name":7}`, "name must be a string"},
		{"{\"blocks\":[{}],\"name\":\"caf\xe9\"}", "in name: a string is not valid UTF-8"},
		{`{"blocks":[{}]`, "ends in the middle of the graph"},
		{`null`, "blocks is empty"},
	} {
		err := new(cfg.Graph).UnmarshalJSON([]byte(c.text))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %v, want %s", c.text, err, c.want)
		}
	}
}

func TestNameStaysTextInDOT(t *testing.T) {
	var text strings.Builder
	err := (&cfg.Graph{Name: "a\"]; b \\N &lt;\n", Blocks: make([]cfg.Block, 1)}).WriteDOT(&text)
	if want := `digraph "a\"]; b \\N &amp;lt; " {`; err != nil || !strings.HasPrefix(text.String(), want) {
		t.Errorf("got %s, %v; want it to start with %s", text.String(), err, want)
	}
}
