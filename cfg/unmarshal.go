package cfg

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"

	"github.com/temper-opt/temper/internal/base/rawjson"
)

// UnmarshalJSON reads and validates a graph. An error names the field at fault.
//
// It ignores fields that it does not know, and a name in other capitals, such as "Count", is one of those. A field
// that is null counts as absent. It refuses a name that an object has twice, and text that is not UTF-8.
func (g *Graph) UnmarshalJSON(data []byte) error {
	value, err := rawjson.Parse(data)
	if syntax, ok := errors.AsType[*rawjson.Error](err); ok {
		syntax.Path = cmp.Or(syntax.Path, "the graph")
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("the JSON ends in the middle of %s; each graph must be whole, on one line", syntax.Path)
		}
	}
	if err != nil {
		return err
	}
	read, err := readGraph(value)
	if err != nil {
		return err
	}
	if err := read.Validate(); err != nil {
		return err
	}
	*g = read
	return nil
}

// fieldError is a fault in a value. Its path grows at the front as it is returned through the values around that one.
type fieldError struct {
	path, problem string
}

func (e *fieldError) within(step string) *fieldError {
	e.path = step + e.path
	return e
}

func mustBe(what string) *fieldError { return &fieldError{problem: "must be " + what} }

func readGraph(object rawjson.Value) (Graph, error) {
	g := Graph{Blocks: []Block{}, Edges: []Edge{}}
	fault := readMembers(object, func(name []byte, value rawjson.Value) (fault *fieldError) {
		switch string(name) {
		case "name":
			g.Name, fault = readString(value)
		case "blocks":
			g.Blocks, fault = readArray(value, readBlock)
		case "edges":
			g.Edges, fault = readArray(value, readEdge)
		}
		return fault
	})
	switch {
	case fault == nil:
		return g, nil
	case fault.path == "":
		return Graph{}, errors.New("the graph " + fault.problem)
	}
	return Graph{}, errors.New(fault.path[len("."):] + " " + fault.problem)
}

func readBlock(object rawjson.Value) (b Block, fault *fieldError) {
	if object.IsNull() {
		return b, mustBe("an object")
	}
	fault = readMembers(object, func(name []byte, value rawjson.Value) (fault *fieldError) {
		switch string(name) {
		case "size":
			b.Size, fault = readInt(value)
		case "instrs":
			b.Instrs, fault = readInt(value)
		case "count":
			b.Count, fault = readCount(value)
		case "unlikely":
			b.Unlikely, fault = readBool(value)
		case "exit":
			b.Exit, fault = readBool(value)
		}
		return fault
	})
	return b, fault
}

func readEdge(object rawjson.Value) (e Edge, fault *fieldError) {
	var hasFrom, hasTo bool
	fault = readMembers(object, func(name []byte, value rawjson.Value) (fault *fieldError) {
		switch string(name) {
		case "from":
			e.From, fault = readInt(value)
			hasFrom = true
		case "to":
			e.To, fault = readInt(value)
			hasTo = true
		case "count":
			e.Count, fault = readCount(value)
		case "prob":
			e.Prob, fault = readProbability(value)
		case "unlikely":
			e.Unlikely, fault = readBool(value)
		}
		return fault
	})
	switch {
	case fault != nil:
		return e, fault
	case !hasFrom:
		return e, &fieldError{".from", "is missing"}
	case !hasTo:
		return e, &fieldError{".to", "is missing"}
	}
	return e, nil
}

// readMembers gives read each member of an object that is not null. Null itself has no members.
func readMembers(object rawjson.Value, read func(name []byte, value rawjson.Value) *fieldError) *fieldError {
	if object.IsNull() {
		return nil
	}
	if !object.IsObject() {
		return mustBe("an object")
	}
	for name, value := range object.Members() {
		if value.IsNull() {
			continue
		}
		if fault := read(name.Text(), value); fault != nil {
			return fault.within("." + string(name.Text()))
		}
	}
	return nil
}

func readArray[T Block | Edge](array rawjson.Value, read func(rawjson.Value) (T, *fieldError)) ([]T, *fieldError) {
	if !array.IsArray() {
		return nil, mustBe("an array")
	}
	items := []T{}
	for i, element := range array.Elements() {
		item, fault := read(element)
		if fault != nil {
			return nil, fault.within(fmt.Sprintf("[%d]", i))
		}
		items = append(items, item)
	}
	return items, nil
}

func readString(value rawjson.Value) (string, *fieldError) {
	if !value.IsString() {
		return "", mustBe("a string")
	}
	return string(value.Text()), nil
}

func readBool(value rawjson.Value) (bool, *fieldError) {
	isTrue := string(value) == "true"
	if !isTrue && string(value) != "false" {
		return false, mustBe("true or false")
	}
	return isTrue, nil
}

func readProbability(value rawjson.Value) (Probability, *fieldError) {
	p, err := strconv.ParseFloat(string(value), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return Probability{}, mustBe(fmt.Sprintf("a number from 0 to 1, not %.40s", value))
	case err != nil:
		return Probability{}, mustBe("a number")
	}
	return Probability{Value: p, Known: true}, nil
}

func readInt(value rawjson.Value) (int, *fieldError) {
	n, err := strconv.Atoi(string(value))
	if err != nil {
		n, err = strconv.Atoi(plainDigits(value))
	}
	if err != nil {
		return 0, mustBe(fmt.Sprintf("a whole number, not %.40s", value))
	}
	return n, nil
}

func readCount(value rawjson.Value) (Count, *fieldError) {
	n, err := strconv.ParseUint(string(value), 10, 64)
	if err != nil {
		n, err = strconv.ParseUint(plainDigits(value), 10, 64)
	}
	if err != nil {
		return Count{}, mustBe(fmt.Sprintf("a whole number from 0 to 2^64 - 1, not %.40s", value))
	}
	return Known(n), nil
}

// plainDigits spells out numbers such as 16.0 and 1e6, which programs that compute in floating point write.
// It returns "" unless the value is a whole number of up to 64 bits.
func plainDigits(value rawjson.Value) string {
	const precision = 128 // enough to tell a fraction from any number that fits
	number, _, err := big.ParseFloat(string(value), 10, precision, big.ToNearestEven)
	if err != nil || !number.IsInt() || number.MantExp(nil) > 64 {
		return ""
	}
	whole, _ := number.Int(nil)
	return whole.String()
}
