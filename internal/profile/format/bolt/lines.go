// Package bolt reads the three text formats of LLVM's BOLT, and writes fdata.
//
// An error of a reader reads as the rest of a sentence that starts with the file's name.
package bolt

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is far more than two mangled names need.
const maxLine = 1 << 20

const blanks = " \t"

func scanLines(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLine)
	scanner.Split(splitLines)
	return scanner
}

// splitLines is [bufio.ScanLines], but a carriage return alone also ends a line.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	searched := line
	if advance == 0 && len(data) > 0 {
		searched = data[:len(data)-1] // a line feed may yet follow the last byte
	}
	if at := bytes.IndexByte(searched, '\r'); at >= 0 {
		return at + 1, data[:at], nil
	}
	return advance, line, err
}

// scanError explains why a scanner stopped after that many lines, or is nil at the end of the text.
func scanError(scanner *bufio.Scanner, lines int) error {
	switch err := scanner.Err(); {
	case err == nil:
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return badLine(lines+1, errors.New("it is longer than 1 MiB"))
	default:
		return fmt.Errorf("cannot be read at line %d: %w", lines+1, err)
	}
}

func badLine(number int, err error) error {
	return fmt.Errorf("is truncated or damaged at line %d: %w", number, err)
}

// eachRecord passes on the fields of each line that is not blank.
func eachRecord(r io.Reader, take func(fields []string) error) error {
	scanner, number := scanLines(r), 0
	var fields []string
	for scanner.Scan() {
		number++
		fields = appendFields(fields[:0], scanner.Text())
		if len(fields) == 0 {
			continue
		}
		if err := take(fields); err != nil {
			return badLine(number, err)
		}
	}
	return scanError(scanner, number)
}

func firstRecord(head []byte) []string {
	for scanner := scanLines(bytes.NewReader(head)); scanner.Scan(); {
		if fields := appendFields(nil, scanner.Text()); len(fields) > 0 {
			return fields
		}
	}
	return nil
}

// appendFields splits a line at the spaces that no backslash precedes, and leaves the escapes in.
func appendFields(fields []string, line string) []string {
	line = strings.Trim(line, blanks)
	for at := 0; at < len(line); at++ {
		start := at
		for ; at < len(line) && line[at] != ' '; at++ {
			if line[at] == '\\' && at+1 < len(line) {
				at++
			}
		}
		if at > start {
			fields = append(fields, line[start:at])
		}
	}
	return fields
}

func wantFields(fields []string, form string) error {
	if want := strings.Count(form, " ") + 1; len(fields) != want {
		return fmt.Errorf("it has %d fields, and not the %d of %q", len(fields), want, form)
	}
	return nil
}

func parseCount(field string) (uint64, error) {
	count, err := strconv.ParseUint(field, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a count", field)
	}
	return count, nil
}

func parseHex(field string) (uint64, error) {
	value, err := strconv.ParseUint(field, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a hexadecimal number without 0x", field)
	}
	return value, nil
}
