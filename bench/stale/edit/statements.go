package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// declarations are what the added statements use. Being volatile, they outlast the optimizer.
const declarations = `static volatile unsigned editMode, editTicks, editSum;
static __attribute__((noinline)) void editNote(unsigned n){ editSum += n; }
`

// hotFunctions names some in which the benchmark's queries spend their time.
func hotFunctions() []string {
	return []string{
		"sqlite3VdbeExec", "yy_reduce", "sqlite3RunParser", "sqlite3GetToken", "sqlite3BtreeTableMoveto",
		"sqlite3BtreeIndexMoveto", "sqlite3BtreeInsert", "sqlite3VdbeRecordCompareWithSkip", "sqlite3WhereBegin",
		"whereLoopAddBtreeIndex", "wherePathSolver", "sqlite3Select", "sqlite3ExprCodeTarget", "lookupName",
		"sqlite3_str_vappendf", "sqlite3ExprAlloc", "sqlite3VdbeAddOp3", "getPageNormal", "moveToRoot",
		"sqlite3VdbeHalt",
	}
}

// addStatements changes the hot functions and some others, the long ones in several places.
func addStatements(lines, compiled []string, random *rand.Rand) error {
	const others, placesPerEdit = 10, 50
	places, chosen := findPlaces(lines), hotFunctions()
	rest := slices.DeleteFunc(compiled, func(name string) bool {
		return places[name] == nil || slices.Contains(chosen, name)
	})
	for _, i := range random.Perm(len(rest))[:min(others, len(rest))] {
		chosen = append(chosen, rest[i])
	}
	for _, name := range chosen {
		own := places[name]
		if own == nil {
			return fmt.Errorf("found no place for a statement in %s", name)
		}
		for range 1 + len(own)/placesPerEdit {
			at := own[random.IntN(len(own))]
			lines[at] = newStatement(random) + "\n" + lines[at]
		}
	}
	return nil
}

// newStatement returns an if that never holds, one that seldom does, one that mostly does, or a call.
func newStatement(random *rand.Rand) string {
	forms := []string{
		"if( editMode==%d ) editNote(1);",
		"if( (++editTicks & 15)==0 ) editSum ^= %d;",
		"if( (++editTicks & 15)!=0 ) editNote(%d);",
		"editNote(%d);",
	}
	return fmt.Sprintf(forms[random.IntN(len(forms))], 1+random.IntN(1000))
}

// findPlaces lists by function the lines before which a statement can go: assignments that follow a statement
// or a brace, and that no #if within the function governs. It relies on SQLite's way of laying out code.
func findPlaces(lines []string) map[string][]int {
	heading := regexp.MustCompile(`^\w[\w *]*?(\w+)\([^;]*$`)
	assignment := regexp.MustCompile(`^ +[\w>.\-]+ [-+|]?= .*;$`)
	places := map[string][]int{}
	function, conditions := "", 0
	for i, line := range lines {
		switch name := heading.FindStringSubmatch(line); {
		case name != nil:
			function, conditions = name[1], 0
		case strings.HasPrefix(line, "#if"):
			conditions++
		case strings.HasPrefix(line, "#endif"):
			conditions = max(conditions-1, 0)
		case conditions == 0 && assignment.MatchString(line) && endsStatement(lines[i-1]):
			places[function] = append(places[function], i)
		}
	}
	return places
}

func endsStatement(line string) bool {
	return strings.HasSuffix(line, ";") || strings.HasSuffix(line, "{") || strings.HasSuffix(line, "}")
}
