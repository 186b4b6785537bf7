package cfg

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type jsonGraph struct {
	Name   string       `json:"name,omitzero"`
	Blocks []*jsonBlock `json:"blocks"`
	Edges  []jsonEdge   `json:"edges"`
}

type jsonBlock struct {
	Size     int     `json:"size"`
	Instrs   int     `json:"instrs,omitzero"`
	Count    *uint64 `json:"count,omitzero"`
	Unlikely bool    `json:"unlikely,omitzero"`
	Exit     bool    `json:"exit,omitzero"`
}

type jsonEdge struct {
	From     *int     `json:"from"`
	To       *int     `json:"to"`
	Count    *uint64  `json:"count,omitzero"`
	Prob     *float64 `json:"prob,omitzero"`
	Unlikely bool     `json:"unlikely,omitzero"`
}

func optional[T uint64 | float64](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}

func given[T uint64 | float64](p *T) (value T, known bool) {
	if p == nil {
		return 0, false
	}
	return *p, true
}

// MarshalJSON returns the graph as one line of the input of `temper graph`. What is unknown is left out.
func (g Graph) MarshalJSON() ([]byte, error) {
	out := jsonGraph{g.Name, make([]*jsonBlock, len(g.Blocks)), make([]jsonEdge, len(g.Edges))}
	for i, b := range g.Blocks {
		out.Blocks[i] = &jsonBlock{b.Size, b.Instrs, optional(b.Count.Value, b.Count.Known), b.Unlikely, b.Exit}
	}
	for i, e := range g.Edges {
		out.Edges[i] = jsonEdge{&e.From, &e.To, optional(e.Count.Value, e.Count.Known), optional(e.Prob.Value, e.Prob.Known), e.Unlikely}
	}
	return json.Marshal(out, jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON reads and validates a graph, and ignores fields that it does not know. An error names the field at fault.
func (g *Graph) UnmarshalJSON(data []byte) error {
	var in jsonGraph
	if err := json.Unmarshal(data, &in, json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(readWhole[int]), json.UnmarshalFunc(readWhole[uint64]),
	))); err != nil {
		return explain(err)
	}
	read := Graph{in.Name, make([]Block, len(in.Blocks)), make([]Edge, len(in.Edges))}
	for i, b := range in.Blocks {
		if b == nil {
			return fmt.Errorf("blocks[%d] must be an object", i)
		}
		read.Blocks[i] = Block{Size: b.Size, Instrs: b.Instrs, Unlikely: b.Unlikely, Exit: b.Exit}
		read.Blocks[i].Count.Value, read.Blocks[i].Count.Known = given(b.Count)
	}
	for i, e := range in.Edges {
		if e.From == nil {
			return fmt.Errorf("edges[%d].from is missing", i)
		} else if e.To == nil {
			return fmt.Errorf("edges[%d].to is missing", i)
		}
		edge := &read.Edges[i]
		edge.From, edge.To, edge.Unlikely = *e.From, *e.To, e.Unlikely
		edge.Count.Value, edge.Count.Known = given(e.Count)
		edge.Prob.Value, edge.Prob.Known = given(e.Prob)
	}
	if err := read.Validate(); err != nil {
		return err
	}
	*g = read
	return nil
}

// readWhole also takes 16.0 and 1e6, as programs that compute in floating point write them.
func readWhole[T int | uint64](text []byte, n *T) error {
	const precision = 128 // enough to tell a fraction from any number that fits
	number, _, err := big.ParseFloat(string(text), 10, precision, big.ToNearestEven)
	if err == nil && number.IsInt() {
		unsigned, isUnsigned := number.Uint64()
		signed, isSigned := number.Int64()
		if *n = T(unsigned); isUnsigned == big.Exact && *n >= 0 {
			return nil
		}
		if *n = T(signed); isSigned == big.Exact && *n < 0 {
			return nil
		}
	}
	if string(text) == "null" {
		return nil
	}
	return fmt.Errorf("not %.40s", text)
}

// explain words an error of the JSON library in terms of the format.
func explain(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.GoType != nil {
		goType := wrong.GoType
		if goType.Kind() == reflect.Pointer {
			goType = goType.Elem()
		}
		wanted := map[reflect.Kind]string{
			reflect.Uint64: "a whole number from 0 to 2^64 - 1", reflect.Int: "a whole number", reflect.Float64: "a number",
			reflect.Bool: "true or false", reflect.String: "a string", reflect.Slice: "an array", reflect.Struct: "an object",
		}[goType.Kind()]
		if wrong.Err != nil {
			wanted += ", " + wrong.Err.Error()
		}
		return fmt.Errorf("%s must be %s", fieldName(wrong.JSONPointer), wanted)
	}
	broken, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the JSON ends in the middle of %s; each graph must be whole, on one line", fieldName(broken.JSONPointer))
	}
	return fmt.Errorf("bad JSON at byte %d, in %s: %w", broken.ByteOffset+1, fieldName(broken.JSONPointer), broken.Err)
}

// fieldName spells a place as in "blocks[3].count".
func fieldName(p jsontext.Pointer) string {
	if p == "" {
		return "the graph"
	}
	var name strings.Builder
	for token := range p.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			name.WriteString("[" + token + "]")
		} else {
			quoted := strconv.Quote(token)
			name.WriteString("." + quoted[1:len(quoted)-1])
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}
