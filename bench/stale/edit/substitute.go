package main

import (
	"fmt"
	"regexp"
)

// substitute changes constants, adds fields and renames functions.
func substitute(source string) (string, error) {
	for _, s := range []struct{ pattern, replacement string }{
		{`0x9e3779b1`, "0x85ebca6b"},
		{`(define SQLITE_PRINT_BUF_SIZE) 70`, "$1 90"},
		{`1024(/sizeof\(Op\))`, "1152$1"},
		{`(?m)^struct (PCache1|VdbeSorter) \{`, "$0 void *pEdit;"},
		{`\bsqlite3GetToken\b`, "scanLexeme"},
		{`\bsqlite3BtreeIndexMoveto\b`, "seekIndexKey"},
		{`\bsqlite3VdbeMemGrow\b`, "enlargeValue"},
		{`\bsqlite3WhereEnd\b`, "closeLoops"},
	} {
		pattern := regexp.MustCompile(s.pattern)
		if !pattern.MatchString(source) {
			return "", fmt.Errorf("found nothing like %s", s.pattern)
		}
		source = pattern.ReplaceAllString(source, s.replacement)
	}
	return source, nil
}
