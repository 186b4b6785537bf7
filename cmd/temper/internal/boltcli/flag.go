package boltcli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// effect says what becomes of a flag.
type effect uint8

const (
	honoured effect = iota
	needless        // Temper does that anyway, or has no need to
	lacking         // named in the warning
	refused         // a build that relies on it would go wrong unnoticed
)

// group is a row of the table of flags.
type group struct {
	effect effect
	flags  []flag
	note   string
}

// form says what values a flag takes.
type form uint8

const (
	boolean form = iota
	number
	decimal // with a sign or a fraction
	text
	list // of words between commas, which add up when the flag repeats
)

type flag struct {
	names []string // the first is the one that the code asks for
	form  form
	// optional says that the flag may stand alone, and is then "1".
	optional bool
	// choices, if there are any, are all the values. Those in lacks are named in the warning.
	choices, lacks []string
}

// Each of these makes a flag for each word. Slashes part the names of one.
func booleans(words string) []flag { return flagsLike(flag{form: boolean, optional: true}, words) }
func numbers(words string) []flag  { return flagsLike(flag{form: number}, words) }
func decimals(words string) []flag { return flagsLike(flag{form: decimal}, words) }
func texts(words string) []flag    { return flagsLike(flag{form: text}, words) }
func lists(words string) []flag    { return flagsLike(flag{form: list}, words) }

func flagsLike(model flag, words string) (flags []flag) {
	for word := range strings.FieldsSeq(words) {
		model.names = strings.Split(word, "/")
		flags = append(flags, model)
	}
	return flags
}

// prefixed puts a common start before the name of each flag.
func prefixed(prefix string, lists ...[]flag) []flag {
	flags := slices.Concat(lists...)
	for i := range flags {
		flags[i].names[0] = prefix + flags[i].names[0]
	}
	return flags
}

func oneOf(name, choices string) []flag { return partly(name, choices, "") }

func partly(name, choices, lacks string) []flag {
	all := strings.Fields(choices + " " + lacks)
	return flagsLike(flag{form: text, choices: all, lacks: strings.Fields(lacks)}, name)
}

func row(e effect, note string, flags ...[]flag) group {
	return group{e, slices.Concat(flags...), note}
}

// canonical checks a value, and returns it in the one spelling that the rest of the package knows.
func (f *flag) canonical(value string) (string, error) {
	switch f.form {
	case boolean:
		switch {
		case slices.Contains([]string{"", "1", "true", "True", "TRUE"}, value), slices.Contains(f.choices, value):
			return "1", nil
		case slices.Contains([]string{"0", "false", "False", "FALSE"}, value):
			return "0", nil
		}
		return "", fmt.Errorf("%q is neither 0 nor 1", value)
	case number:
		n, err := strconv.ParseUint(value, 0, 64)
		if err != nil {
			return "", fmt.Errorf("%q is not a whole number", value)
		}
		return strconv.FormatUint(n, 10), nil
	case decimal:
		n, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return "", fmt.Errorf("%q is not a number", value)
		}
		return strconv.FormatFloat(n, 'g', -1, 64), nil
	}
	if value == "" && f.optional {
		return "1", nil
	}
	items := []string{value}
	if f.form == list {
		items = strings.Split(value, ",")
	}
	for _, item := range items {
		if len(f.choices) > 0 && !slices.Contains(f.choices, item) {
			return "", fmt.Errorf("%q is not one of %s", item, strings.Join(f.choices, ", "))
		}
	}
	return value, nil
}
