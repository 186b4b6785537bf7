package graphfile

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Field is a result to set in some objects of a record.
type Field struct {
	list, name string // the list is "blocks" or "edges", or empty for the graph itself
	write      func(e *jsontext.Encoder, index int) error
}

// Value is what a result may be.
type Value interface {
	bool | string | uint64 | float64 | []int | [][]int | jsontext.Value
}

// OfGraph returns a field of the graph.
func OfGraph[V Value](name string, value V) Field { return field("", name, []V{value}) }

// OfBlocks returns a field of every block.
func OfBlocks[V Value](name string, values []V) Field { return field("blocks", name, values) }

// OfEdges returns a field of every edge.
func OfEdges[V Value](name string, values []V) Field { return field("edges", name, values) }

func field[V Value](list, name string, values []V) Field {
	return Field{list, name, func(e *jsontext.Encoder, index int) error { return json.MarshalEncode(e, &values[index]) }}
}

// With returns the line of a record whose graph is valid, with the fields set and all else as it was.
func (r Record) With(fields ...Field) ([]byte, error) {
	var line bytes.Buffer
	c := copier{jsontext.NewDecoder(bytes.NewBuffer(r.text)), jsontext.NewEncoder(&line), fields}
	err := c.copyObject("", 0)
	return line.Bytes(), err
}

type copier struct {
	in     *jsontext.Decoder
	out    *jsontext.Encoder
	fields []Field
}

func (c *copier) copyToken() error {
	token, err := c.in.ReadToken()
	if err != nil {
		return err
	}
	return c.out.WriteToken(token)
}

func (c *copier) copyObject(list string, index int) error {
	err := c.copyToken()
	for err == nil && c.in.PeekKind() != '}' {
		err = c.copyMember(list)
	}
	for _, f := range c.fields {
		if err == nil && f.list == list {
			err = cmp.Or(c.out.WriteToken(jsontext.String(f.name)), f.write(c.out, index))
		}
	}
	return cmp.Or(err, c.copyToken())
}

func (c *copier) copyMember(list string) error {
	token, err := c.in.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	if slices.ContainsFunc(c.fields, func(f Field) bool { return f.list == list && f.name == name }) {
		return c.in.SkipValue()
	}
	if err = c.out.WriteToken(token); list != "" || name != "blocks" && name != "edges" || c.in.PeekKind() != '[' {
		value, readErr := c.in.ReadValue()
		return cmp.Or(err, readErr, c.out.WriteValue(value))
	}
	err = cmp.Or(err, c.copyToken())
	for index := 0; err == nil && c.in.PeekKind() != ']'; index++ {
		err = c.copyObject(name, index)
	}
	return cmp.Or(err, c.copyToken())
}
