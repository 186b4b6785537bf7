package stale

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A normalizer reduces symbols to what stays the same from build to build.
type normalizer struct {
	closureWords      []string // stand before the numbers that Go gives to functions
	closure, rustHash *regexp.Regexp
}

func newNormalizer() *normalizer {
	words := []string{".func", ".gowrap", ".deferwrap", "-range", ".init."}
	anyWord := strings.ReplaceAll(strings.Join(words, "|"), ".", `\.`)
	return &normalizer{
		closureWords: words,
		closure:      regexp.MustCompile(`(` + anyWord + `)[0-9]+(\.[0-9]+)*`),
		rustHash:     regexp.MustCompile(`17h[0-9a-f]{16}E$`),
	}
}

// stable drops compilers' suffixes, Rust's hashes, and the numbers and type arguments of Go's functions.
func (n *normalizer) stable(name string) string {
	if strings.Contains(name, ".") {
		name = withoutTypeArguments(name)
		if mayHaveSuffix(name) {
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

func withoutTypeArguments(name string) string {
	open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	if open < 0 || end < open {
		return name
	}
	return name[:open] + name[end+1:]
}

// mayHaveSuffix is a quick test that spares most names the slow ones.
func mayHaveSuffix(name string) bool {
	return strings.ContainsAny(name, "0123456789") ||
		strings.HasSuffix(name, ".cold") ||
		strings.HasSuffix(name, ".localalias")
}

func (n *normalizer) withoutClosureNumbers(name string) string {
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
		before, word := cutLastWord(rest)
		switch {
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

// baseName also drops the parameters and template arguments of a C++ function.
func (n *normalizer) baseName(name string) string {
	return demangle.Filter(n.stable(name), demangle.NoParams, demangle.NoTemplateParams)
}

// fromBOLT drops the numbers and files that BOLT adds to local symbols.
func fromBOLT(name string) string {
	if rest := strings.TrimRight(name, "0123456789"); len(rest) < len(name) && strings.HasSuffix(rest, "/") {
		name, _, _ = strings.Cut(name, "/")
	}
	return name
}
