package boltcli

import (
	"fmt"
	"regexp"
	"slices"
)

// nameSet holds names of functions, and regular expressions for whole names.
type nameSet struct {
	exact    map[string]bool
	patterns []*regexp.Regexp
}

// add takes each item as a name first, since one such as main.(*T).f does not match itself.
func (s *nameSet) add(items []string, asPatterns bool) {
	for _, item := range items {
		if s.exact == nil {
			s.exact = map[string]bool{}
		}
		s.exact[item] = true
		if !asPatterns || regexp.QuoteMeta(item) == item {
			continue
		}
		if pattern, err := regexp.Compile("^" + item + "$"); err == nil {
			s.patterns = append(s.patterns, pattern)
		}
	}
}

func (s *nameSet) has(name string) bool {
	return s.exact[name] || slices.ContainsFunc(s.patterns, func(p *regexp.Regexp) bool { return p.MatchString(name) })
}

// allowedFunctions returns the test of a function by its names, or nil if the flags allow all.
func (c *Command) allowedFunctions() (func(names []string) bool, error) {
	var only, skip nameSet
	for _, source := range []struct {
		set        *nameSet
		list, file string
		asPatterns bool
	}{
		{&skip, "skip-funcs", "skip-funcs-file", true},
		{&only, "funcs", "funcs-file", true},
		{&only, "funcs-no-regex", "funcs-file-no-regex", false},
	} {
		source.set.add(c.list(source.list), source.asPatterns)
		if path := c.text(source.file); path != "" {
			content, err := readText(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read -%s: %w", source.file, err)
			}
			source.set.add(splitNames(content, "\n"), source.asPatterns)
		}
	}
	left, limited := c.number("max-funcs"), c.find("max-funcs") != nil
	if len(only.exact)+len(skip.exact) == 0 && !limited {
		return nil, nil
	}
	return func(names []string) bool {
		isWanted := len(only.exact) == 0 || slices.ContainsFunc(names, only.has)
		isOverLimit := limited && left == 0
		if isOverLimit || !isWanted || slices.ContainsFunc(names, skip.has) {
			return false
		}
		left--
		return true
	}, nil
}
