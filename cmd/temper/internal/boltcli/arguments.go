package boltcli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/temper-opt/temper/internal/profile/load"
)

// arguments is a command line in order, with one setting for each flag that it has.
type arguments struct {
	inputs   []string
	settings []setting
}

type setting struct {
	*flag
	group *group
	name  string // as it was spelt
	value string
	bare  bool // it was given no value
}

func (s setting) String() string {
	if s.bare {
		return "-" + s.name
	}
	return "-" + s.name + "=" + load.NewSource(s.value).String()
}

// isOff reports whether the setting asks for nothing.
func (s setting) isOff() bool {
	if s.form == boolean || s.form == number || s.form == decimal {
		return s.value == "0"
	}
	return s.value == "" || len(s.choices) > 0 && slices.Contains([]string{"0", "false", "none"}, s.value)
}

func (s setting) isLacking() bool {
	return s.group.effect == lacking && !s.isOff() || slices.Contains(s.lacks, s.value)
}

// parseArguments lets a flag that can stand alone take the next word, if that is a value of it and not the only input.
func parseArguments(groups []group, words []string) (arguments, error) {
	known := map[string]setting{}
	for i := range groups {
		for j, f := range groups[i].flags {
			for _, name := range f.names {
				known[name] = setting{flag: &groups[i].flags[j], group: &groups[i], name: name}
			}
		}
	}
	if a, err := parseWords(known, words, true); err != nil || len(a.inputs) > 0 {
		return a, err
	}
	return parseWords(known, words, false)
}

func parseWords(known map[string]setting, words []string, eager bool) (a arguments, _ error) {
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if word == "--" {
			a.inputs = append(a.inputs, words...)
			break
		}
		if word == "" { // what a script passes in place of a flag that it does not want
			continue
		}
		if word == "-" || !strings.HasPrefix(word, "-") {
			a.inputs = append(a.inputs, word)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
		s, isKnown := known[name]
		switch {
		case !isKnown:
			return a, unknownFlag(known, name)
		case hasValue:
		case len(words) > 0 && (!s.optional || eager && s.couldTake(words[0])):
			value, words = words[0], words[1:]
		case s.optional:
			s.bare = true
		default:
			return a, fmt.Errorf("-%s needs a value", name)
		}
		var err error
		if s.value, err = s.canonical(value); err != nil {
			return a, fmt.Errorf("-%s: %w", name, err)
		}
		a.set(s)
	}
	return a, nil
}

func (f *flag) couldTake(word string) bool {
	_, err := f.canonical(word)
	return err == nil && word != "" && (f.form == boolean || len(f.choices) > 0)
}

// set lets a later setting replace an earlier one, or extend its list.
func (a *arguments) set(s setting) {
	earlier := a.find(s.names[0])
	if earlier == nil {
		a.settings = append(a.settings, s)
		return
	}
	if s.form == list && !earlier.isOff() {
		s.value = earlier.value + "," + s.value
	}
	*earlier = s
}

func unknownFlag(known map[string]setting, name string) error {
	best, least := "", min(len(name)/3, 2)+1
	for other := range known {
		if d := editDistance(name, other); d < least || d == least && best != "" && other < best {
			best, least = other, d
		}
	}
	if best == "" {
		return fmt.Errorf("unknown flag -%s", name)
	}
	return fmt.Errorf("unknown flag -%s, which is much like -%s", name, best)
}

func editDistance(a, b string) int {
	costs := make([]int, len(b)+1)
	for j := range costs {
		costs[j] = j
	}
	for i := range len(a) {
		diagonal := costs[0]
		costs[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, costs[j+1] = costs[j+1], min(diagonal, costs[j]+1, costs[j+1]+1)
		}
	}
	return costs[len(b)]
}

func (a *arguments) find(name string) *setting {
	if at := slices.IndexFunc(a.settings, func(s setting) bool { return s.names[0] == name }); at >= 0 {
		return &a.settings[at]
	}
	return nil
}

func (a *arguments) text(name string) string {
	if s := a.find(name); s != nil {
		return s.value
	}
	return ""
}

func (a *arguments) on(name string) bool { return a.text(name) == "1" }

func (a *arguments) number(name string) uint64 {
	n, _ := strconv.ParseUint(a.text(name), 10, 64) // zero if it is absent
	return n
}

func (a *arguments) list(name string) []string { return splitNames(a.text(name), ",") }
