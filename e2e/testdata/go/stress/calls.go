package main

import (
	"fmt"
	"reflect"

	"programs/check"
)

type shape interface{ area() int }

type (
	square    struct{ side int }
	circle    struct{ radius int }
	rectangle struct{ width, height int }
	framed    struct{ shape }
)

func (s square) area() int      { return s.side * s.side }
func (s square) String() string { return fmt.Sprint("square of ", s.side) }
func (c *circle) area() int     { return 3 * c.radius * c.radius }
func (r rectangle) area() int   { return r.width * r.height }

// Scaled is reached only through reflection.
func (r rectangle) Scaled(factor *node, p probe) (int, string) {
	collect()
	return r.area() * factor.value, p()
}

func calls(unseen bool) {
	check.InCopy()
	shapes, want := []shape{square{2}, &circle{1}, &square{3}}, 4+3+9+1+2+3
	if unseen {
		shapes, want = append(shapes, rectangle{2, 5}, framed{square{1}}), want+10+1+4+5
	}
	for round := 0; round < 200; round++ {
		byInterface, byValue := 0, 0
		for _, s := range shapes {
			byInterface += s.area() + kindOf(s)
			byValue += apply(func(area func() int) int { return area() }, s.area) + apply(kindOf, s)
		}
		check.Equal(byInterface, want)
		check.Equal(byValue, want)
	}
	fmt.Println("areas and kinds:", want)
	callByReflection(unseen)
}

//go:noinline
func kindOf(s shape) int {
	switch s.(type) {
	case square:
		return 1
	case *circle:
		return 2
	case rectangle:
		return 4
	case framed:
		return 5
	case fmt.Stringer:
		return 3
	}
	return 0
}

// The stubs behind MakeFunc and method values have no stack maps. The runtime knows them by their entries.
func callByReflection(unseen bool) {
	type scaler = func(*node, probe) (int, string)
	method := reflect.ValueOf(rectangle{2, 3}).MethodByName("Scaled")
	made := reflect.MakeFunc(method.Type(), func(arguments []reflect.Value) []reflect.Value {
		var total int
		descend(1000, &total, unseen)
		return method.Call(arguments)
	})
	scalers := []scaler{made.Interface().(scaler)}
	if unseen {
		scalers = append(scalers, method.Interface().(scaler))
	}
	for _, scale := range scalers {
		area, stack := scale(newNode(7), byCallers)
		check.Equal(area, 42)
		check.Show(stack, "rectangle.Scaled", "main.callByReflection")
	}
}
