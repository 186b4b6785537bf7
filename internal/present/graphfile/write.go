package graphfile

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/temper-opt/temper/internal/base/rawjson"
)

// Field is a result to set in some objects of a record.
type Field struct {
	list   string // "blocks" or "edges", or empty for the graph itself
	name   string
	values []rawjson.Value // one for each object of the list
	err    error           // why the values cannot be written
}

// Value is what a result may be.
type Value interface {
	bool | string | uint64 | float64 | *big.Int | []int | [][]int
}

// OfGraph returns a field of the graph.
func OfGraph[V Value](name string, value V) Field { return field("", name, []V{value}) }

// OfBlocks returns a field of every block.
func OfBlocks[V Value](name string, values []V) Field { return field("blocks", name, values) }

// OfEdges returns a field of every edge.
func OfEdges[V Value](name string, values []V) Field { return field("edges", name, values) }

func field[V Value](list, name string, values []V) Field {
	f := Field{list: list, name: name, values: make([]rawjson.Value, len(values))}
	array, err := rawjson.Marshal(values)
	if err != nil {
		f.err = fmt.Errorf("cannot write %s: %w", name, err)
	} else if array.IsArray() { // a nil slice is null
		for i, value := range array.Elements() {
			f.values[i] = value
		}
	}
	return f
}

// With returns the line of a record whose graph is valid, with the fields set and all else as it was.
// The fields come last in their objects, also where they replace a member.
func (r Record) With(fields ...Field) ([]byte, error) {
	for _, f := range fields {
		if f.err != nil {
			return nil, f.err
		}
	}
	w := writer{fields: fields, line: make([]byte, 0, len(r.text)+len(r.text)/4)}
	w.copyObject(r.text, "", 0)
	return append(w.line, '\n'), nil
}

type writer struct {
	fields []Field
	line   []byte
}

// copyObject writes the graph, or the block or edge that has an index in a list.
func (w *writer) copyObject(object rawjson.Value, list string, index int) {
	w.line = append(w.line, '{')
	for quotedName, value := range object.Members() {
		name := quotedName.Text()
		if slices.ContainsFunc(w.fields, func(f Field) bool { return f.list == list && f.name == string(name) }) {
			continue
		}
		w.separate()
		w.line = append(quotedName.AppendCompact(w.line), ':')
		isList := list == "" && (string(name) == "blocks" || string(name) == "edges")
		if isList && value.IsArray() {
			w.copyList(value, string(name))
		} else {
			w.line = value.AppendCompact(w.line)
		}
	}
	for _, f := range w.fields {
		if f.list == list {
			w.separate()
			w.line = append(w.line, `"`+f.name+`":`...)
			w.line = append(w.line, f.values[index]...)
		}
	}
	w.line = append(w.line, '}')
}

func (w *writer) copyList(array rawjson.Value, list string) {
	w.line = append(w.line, '[')
	for index, object := range array.Elements() {
		w.separate()
		w.copyObject(object, list, index)
	}
	w.line = append(w.line, ']')
}

// separate writes a comma, except at the start of an object or array.
func (w *writer) separate() {
	if last := w.line[len(w.line)-1]; last != '{' && last != '[' {
		w.line = append(w.line, ',')
	}
}
