// Package generator writes random C and C++ programs whose control flow is hard on a rewriter.
//
// A program has no undefined behaviour and prints no address, so each run of one build prints the same. Its values
// are unsigned, its loops are short, and a function calls only those before it. Given an argument, it also takes paths
// that it never takes without.
//
// The text comes from the patterns in grammar.go, in which $name stands for what [generator.produce] gives for it.
package generator

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

// Language is the file extension of a program's language.
type Language string

// The languages.
const (
	C   Language = ".c"
	CXX Language = ".cc"
)

// FunctionPrefix starts the symbol of each generated function.
const FunctionPrefix = "gen_"

// How many functions of each kind a program has, and how far its statements nest.
const (
	leaves    = 6
	readers   = 3
	exits     = 2
	wrappers  = 8
	functions = 14
	maxDepth  = 3
)

//go:embed support/prelude.h
var prelude string

//go:embed support/main.h
var driver string

type generator struct {
	random   *rand.Rand
	language Language
	// The functions that are written so far, by what they take and whether they return.
	callees, leaves, readers, exits, wrappers []string
	defined                                   int

	depth     int  // of the statement being written
	mayReturn bool // false while a jump buffer is in force, and in a function that never returns
}

// Program returns the source of the program that a seed stands for. It includes e2e's test.h.
func Program(seed uint64, language Language) string {
	g := &generator{random: rand.New(rand.NewPCG(seed, 0)), language: language}
	var text strings.Builder
	for range leaves {
		text.WriteString(g.define(&g.leaves, g.pick(leafPatterns())))
	}
	g.callees = append(g.callees, g.leaves...)
	for range readers {
		text.WriteString(g.define(&g.readers, g.pick(readerPatterns())))
	}
	for range exits {
		text.WriteString(g.define(&g.exits, exitPattern))
	}
	for range wrappers {
		text.WriteString(g.define(&g.wrappers, g.pick(wrapperPatterns(language))))
		g.callees = append(g.callees, g.wrappers[len(g.wrappers)-1])
	}
	for i := range functions {
		if language == CXX && i%5 == 2 {
			text.WriteString(g.define(&g.callees, virtualPattern))
		} else {
			text.WriteString(g.define(&g.callees, g.pick(functionPatterns())))
		}
	}
	entries := "static const function entries[] = {" + strings.Join(g.callees, ", ") + "};\n\n"
	return prelude + "\n" + indent(text.String()) + entries + driver
}

// define returns a new function, and adds its name to a list.
func (g *generator) define(list *[]string, pattern string) string {
	g.defined++
	name := FunctionPrefix + strconv.Itoa(g.defined)
	text := g.expand(strings.ReplaceAll(pattern, "${self}", name))
	*list = append(*list, name)
	return text + "\n\n"
}

func (g *generator) pick(choices []string) string { return choices[g.random.IntN(len(choices))] }

func (g *generator) expand(pattern string) string { return os.Expand(pattern, g.produce) }

// produce returns random text for a name in a pattern.
func (g *generator) produce(name string) string {
	switch name {
	case "variable":
		return g.pick([]string{"a", "b", "x", "y"})
	case "small":
		return strconv.Itoa(2 + g.random.IntN(6))
	case "number":
		return fmt.Sprintf("%#xu", g.random.Uint32()>>g.random.IntN(28))
	case "value":
		return g.expand(g.pick(valuePatterns()))
	case "condition":
		return g.expand(g.pick(conditionPatterns()))
	case "seldom":
		return g.expand(g.pick(seldomPatterns()))
	case "attributes":
		return g.pick(functionAttributes())
	case "callee":
		return g.pick(g.callees)
	case "leaf":
		return g.pick(g.leaves)
	case "wrapper":
		return g.pick(g.wrappers)
	case "reader":
		return g.pick(g.readers)
	case "exit":
		return g.pick(g.exits)
	case "body", "sealedBody":
		g.mayReturn = name == "body"
		return g.statements(3 + g.random.IntN(3))
	case "block":
		return g.statements(1 + g.random.IntN(2))
	case "statement":
		return g.statements(1)
	case "denseCases":
		return g.cases(func(i int) int { return i })
	case "sparseCases":
		return g.cases(func(i int) int { return i*i*7 + i })
	}
	panic("a pattern has the unknown name " + name)
}

func (g *generator) statements(count int) string {
	choices := simpleStatements(g.language)
	if g.mayReturn && g.depth > 0 {
		choices = append(choices, returnStatements()...)
	}
	lines := make([]string, count)
	g.depth++
	for i := range lines {
		// Deeper statements nest less often, which bounds a program's size.
		if g.random.IntN(g.depth*g.depth+1) == 0 && g.depth < maxDepth {
			lines[i] = g.expand(g.pick(compoundStatements(g.language)))
		} else {
			lines[i] = g.expand(g.pick(choices))
		}
	}
	g.depth--
	return strings.Join(lines, "\n")
}

// cases returns the inside of a switch, with some labels missing and some cases that fall through.
func (g *generator) cases(label func(int) int) string {
	var lines []string
	for i := range 5 + g.random.IntN(4) {
		if g.random.IntN(8) > 0 {
			ending := g.pick([]string{"\nbreak;", "\nbreak;", ""})
			lines = append(lines, g.expand(fmt.Sprintf("case %d: {\n$statement%s\n}", label(i), ending)))
		}
	}
	return strings.Join(append(lines, g.expand("default: {\n$statement\n}")), "\n")
}

// indent lays out text in which a block's braces end one line and start another.
func indent(text string) string {
	var out strings.Builder
	depth := 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "}") {
			depth--
		}
		out.WriteString(strings.Repeat("  ", depth) + line)
		if strings.HasSuffix(line, "{\n") {
			depth++
		}
	}
	return out.String()
}
