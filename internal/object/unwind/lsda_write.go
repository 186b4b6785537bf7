package unwind

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// lsdaAlignment is what compilers give to an exception table and to its list of types.
const lsdaAlignment = 4

// join extends the handlers by what another table that agrees with them has more.
func (h *Handlers) join(other *Handlers) {
	h.Actions = longer(h.Actions, other.Actions)
	h.Types = longer(h.Types, other.Types)
	h.Specifications = longer(h.Specifications, other.Specifications)
	if h.typeEncoding == omitted {
		h.typeEncoding = other.typeEncoding
	}
}

func longer[T byte | uint64](a, b []T) []T {
	if len(b) > len(a) {
		return b
	}
	return a
}

// add appends a call site, or extends the last if that says the same.
func (t *LSDA) add(site CallSite) {
	if n := len(t.Sites); n > 0 {
		if last := &t.Sites[n-1]; last.End == site.Start && last.Pad == site.Pad && last.Action == site.Action {
			last.End = site.End
			return
		}
	}
	t.Sites = append(t.Sites, site)
}

// appendLSDA appends the table of the code at start to b, which is loaded at addr.
//
// Many personality routines read only what their own compiler writes. So the table keeps the original's encodings,
// and has no LPStart, which some routines skip and others abort on. Each landing pad must lie after start.
func appendLSDA(b []byte, addr, start uint64, t *LSDA) []byte {
	body := wire.AppendText([]byte{byte(t.siteEncoding)}, string(t.encodeSites(start)))
	if !slices.ContainsFunc(t.Sites, func(site CallSite) bool { return site.Action != 0 }) {
		b = append(b, byte(omitted), byte(omitted))
		return append(b, body...)
	}
	body = append(body, t.Actions...)
	b = append(b, byte(omitted), byte(t.typeEncoding))
	if t.typeEncoding == omitted {
		return append(b, body...)
	}
	typesSize := len(t.Types) * t.typeEncoding.size()
	distance := func() []byte { return wire.AppendUnsigned(nil, uint64(len(body)+typesSize)) }
	for (len(b)+len(distance())+len(body))%lsdaAlignment != 0 {
		body = append(body, 0)
	}
	b = append(b, distance()...)
	b = append(b, body...)
	for _, typeInfo := range slices.Backward(t.Types) {
		b = appendPointer(b, addr, t.typeEncoding, typeInfo)
	}
	return append(b, t.Specifications...)
}

func (t *LSDA) encodeSites(start uint64) (b []byte) {
	for _, site := range t.Sites {
		if site.Pad != 0 {
			site.Pad -= start
		}
		for _, field := range []uint64{site.Start - start, site.End - site.Start, site.Pad} {
			if t.siteEncoding == uleb128 {
				b = wire.AppendUnsigned(b, field)
			} else {
				b = wire.AppendFixed(b, field, t.siteEncoding.size())
			}
		}
		b = wire.AppendUnsigned(b, site.Action)
	}
	return b
}
