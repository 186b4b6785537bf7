package stale

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A namer reduces symbols to what stays the same from build to build.
type namer struct {
	closureWords      []string // stand before the numbers that Go gives to functions
	closure, rustHash *regexp.Regexp
}

func newNamer() *namer {
	words := []string{".func", ".gowrap", ".deferwrap", "-range", ".init."}
	return &namer{
		closureWords: words,
		closure:      regexp.MustCompile(`(` + strings.ReplaceAll(strings.Join(words, "|"), ".", `\.`) + `)[0-9]+(\.[0-9]+)*`),
		rustHash:     regexp.MustCompile(`17h[0-9a-f]{16}E$`),
	}
}

// stable drops compilers' suffixes, Rust's hashes, and the numbers and type arguments of Go's functions.
func (n *namer) stable(name string) string {
	if strings.Contains(name, ".") {
		if open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']'); open >= 0 && end > open {
			name = name[:open] + name[end+1:]
		}
		if hasDigit := strings.ContainsAny(name, "0123456789"); hasDigit || strings.HasSuffix(name, ".cold") || strings.HasSuffix(name, ".localalias") {
			name = withoutSuffixes(n.withoutClosureNumbers(name))
		}
	}
	const hashLen = len("17h0123456789abcdefE")
	switch {
	case strings.HasPrefix(name, "_ZN") && len(name) > hashLen && n.rustHash.MatchString(name[len(name)-hashLen:]):
		return name[:len(name)-hashLen]
	case strings.HasPrefix(name, "_R"): // the hashes of crates stand anywhere in these
		return demangle.Filter(name)
	}
	return name
}

func (n *namer) withoutClosureNumbers(name string) string {
	// Most names have none of the words, and the expression is slow to say so.
	if !slices.ContainsFunc(n.closureWords, func(word string) bool { return strings.Contains(name, word) }) {
		return name
	}
	return n.closure.ReplaceAllString(name, "$1")
}

// withoutSuffixes drops the words that compilers add after a dot, each with its number or hash.
func withoutSuffixes(name string) string {
	isOnly := func(text, digits string) bool { return text != "" && strings.Trim(text, digits) == "" }
	for {
		rest, last := cutLastWord(name)
		switch before, word := cutLastWord(rest); {
		case isSuffix(last) || last == "abi0" || isOnly(last, "0123456789"):
			name = rest
		case isSuffix(word) && isOnly(last, "0123456789abcdefABCDEF"):
			name = before
		default:
			return name
		}
	}
}

func cutLastWord(name string) (rest, word string) {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		return name[:dot], name[dot+1:]
	}
	return name, ""
}

func isSuffix(word string) bool {
	switch word {
	case "llvm", "lto_priv", "__uniq", "constprop", "isra", "part", "cold", "localalias", "specialized", "clone":
		return true
	}
	return false
}

// family also drops the parameters and template arguments of a C++ function.
func (n *namer) family(name string) string {
	return demangle.Filter(n.stable(name), demangle.NoParams, demangle.NoTemplateParams)
}

// fromBOLT drops the numbers and files that BOLT adds to local symbols.
func fromBOLT(name string) string {
	if rest := strings.TrimRight(name, "0123456789"); len(rest) < len(name) && strings.HasSuffix(rest, "/") {
		name, _, _ = strings.Cut(name, "/")
	}
	return name
}
