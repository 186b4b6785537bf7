package bolt

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

// WriteFdata writes a module whose places are in symbols: its branches if it has any, and otherwise its samples.
// The text does not depend on the order of the symbols.
func WriteFdata(w io.Writer, m *profile.Module) error {
	if m.Space != profile.Symbols {
		return errors.New("fdata needs places in symbols")
	}
	names, escaper := make([]string, len(m.Symbols)), strings.NewReplacer(`\`, `\\`, " ", `\ `)
	for i, name := range m.Symbols {
		if name == "" || strings.ContainsAny(name, "\r\n") {
			return fmt.Errorf("fdata cannot hold the name %q", name)
		}
		names[i] = escaper.Replace(name)
	}
	spell := func(p profile.Place) string {
		if p == profile.Elsewhere {
			return "0 [unknown] 0"
		}
		symbol, offset := p.Symbol()
		return fmt.Sprintf("1 %s %x", names[symbol], offset)
	}

	const maxCount = math.MaxInt64 // BOLT's counts are signed
	var header string
	var lines []string
	for pair, count := range m.Branches {
		lines = append(lines, fmt.Sprintf("%s %s 0 %d\n", spell(pair.From), spell(pair.To), min(count, maxCount)))
	}
	if len(m.Branches) == 0 {
		header = samplesHeader + "\n"
		for place, count := range m.Samples {
			lines = append(lines, fmt.Sprintf("%s %d\n", spell(place), min(count, maxCount)))
		}
	}
	slices.Sort(lines)
	_, err := io.WriteString(w, header+strings.Join(lines, ""))
	return err
}
