package recipe

import (
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// withRange has each plain "column IN @keys" read the range that the keys span,
// and filter it. The rows are the same; see sqltext.Span.
func (f fragment) withRange(span *sqltext.Span) fragment {
	var ranged fragment
	for i := 0; i < len(f); i++ {
		column, rest, found := f[i:].keysTest()
		if !found || i == 0 || !f[i-1].is("where", "and", "on") || f.has("between") {
			ranged = append(ranged, f[i])
			continue
		}
		ranged = append(ranged, token{text: " (" + span.Range(column.String()) + ")"})
		i = len(f) - len(rest) - 1
	}
	return ranged
}

// keysTest matches "[table.]column IN @keys" at the start, with or without parentheses around @keys.
func (f fragment) keysTest() (column, rest fragment, found bool) {
	length := 1
	if len(f) > 2 && f[1].is(".") {
		length = 3
	}
	for _, form := range [][]string{{"in", keysName}, {"in", "(", keysName, ")"}} {
		if end := length + len(form); end <= len(f) && slices.EqualFunc(f[length:end], form, func(t token, word string) bool { return t.is(word) }) {
			return f[:length], f[end:], true
		}
	}
	return nil, nil, false
}
