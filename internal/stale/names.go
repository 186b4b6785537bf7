package stale

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A namer reduces symbols to what stays the same from build to build.
type namer struct{ suffix, closure, rustHash *regexp.Regexp }

func newNamer() *namer {
	return &namer{
		suffix:   regexp.MustCompile(`(\.(llvm|lto_priv|__uniq|constprop|isra|part|cold|localalias|specialized|clone)(\.[0-9A-Fa-f]+)?|\.[0-9]+|\.abi0)+$`),
		closure:  regexp.MustCompile(`(\.func|\.gowrap|\.deferwrap|-range|\.init\.)[0-9]+(\.[0-9]+)*`),
		rustHash: regexp.MustCompile(`17h[0-9a-f]{16}E$`),
	}
}

// stable drops compilers' suffixes, Rust's hashes, and the numbers and type arguments of Go's functions.
func (n *namer) stable(name string) string {
	if strings.Contains(name, ".") {
		if open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']'); open >= 0 && end > open {
			name = name[:open] + name[end+1:]
		}
		if hasDigit := strings.ContainsAny(name, "0123456789"); hasDigit || strings.HasSuffix(name, ".cold") || strings.HasSuffix(name, ".localalias") {
			name = n.suffix.ReplaceAllString(n.closure.ReplaceAllString(name, "$1"), "")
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
