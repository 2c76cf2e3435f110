package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// denseFrom is the length from which a list is worth a look.
	denseFrom = 32
	// denseSpread is how many other rows a range may hold for each that is wanted.
	denseSpread = 4
	// exactDigits is the length up to which whole numbers stay apart when compared as floats, as they are with text.
	exactDigits = 15
	// mostRuns bounds the ORs that the server walks for each row.
	mostRuns = 16
)

// Span is a long list of literals that differ only in a stretch of digits, whose
// numbers lie close together. The keys of orders that fall due together often
// do, and such keys sort alike in every collation. To read their range takes
// half the time of a descent of the index for each.
type Span struct {
	list           func() string
	prefix, suffix string
	digits, count  int
	least          uint64
	// has says, from least on, which numbers are in the list.
	has []bool
}

// SpanOf returns nil unless the literals form a Span.
func SpanOf[T ~string](literals []T) *Span {
	// A hex literal, a negative number and a tuple do not sort as they are written.
	if len(literals) < denseFrom || strings.IndexAny(string(literals[0]), "-(") == 0 || strings.Contains(string(literals[0]), "X'") {
		return nil
	}
	first := string(literals[0])
	from, to := len(first), 0
	for _, literal := range literals {
		if len(literal) != len(first) {
			return nil
		}
		for i := range len(literal) {
			if literal[i] != first[i] {
				from, to = min(from, i), max(to, i+1)
			}
		}
		if to-from > exactDigits {
			return nil
		}
	}
	numbers := make([]uint64, len(literals))
	for i, literal := range literals {
		var err error
		if numbers[i], err = strconv.ParseUint(string(literal[min(from, to):to]), 10, 64); err != nil {
			return nil
		}
	}
	least, width := slices.Min(numbers), slices.Max(numbers)-slices.Min(numbers)+1
	if width > denseSpread*uint64(len(literals)) {
		return nil
	}
	s := &Span{
		list:   func() string { return List(literals, func(literal T) string { return string(literal) }) },
		prefix: first[:from], suffix: first[to:], digits: to - from, count: len(literals), least: least, has: make([]bool, width),
	}
	for _, number := range numbers {
		s.has[number-least] = true
	}
	return s
}

func (s *Span) literal(place int) string {
	number := strconv.FormatUint(s.least+uint64(place), 10)
	return s.prefix + strings.Repeat("0", s.digits-len(number)) + number + s.suffix
}

func (s *Span) between(column string, from, to int) string {
	return column + " BETWEEN " + s.literal(from) + " AND " + s.literal(to)
}

// Range means the same as "column IN" the list. It passes over the rows in between, so it is for reads.
func (s *Span) Range(column string) string {
	return s.between(column, 0, len(s.has)-1) + " AND " + s.filter(column)
}

// filter picks the list's rows from its range. COALESCE hides a list from the planner.
func (s *Span) filter(column string) string {
	least := s.literal(0)
	if wholeNumbers := s.suffix == "" && strings.Trim(least, "0123456789") == ""; !wholeNumbers || len(least) > exactDigits || len(s.has) > 2*s.count {
		return "COALESCE(" + column + ") IN " + s.list()
	}
	var gaps []string
	for place, has := range s.has {
		if !has {
			gaps = append(gaps, s.literal(place))
		}
	}
	whole := column + " MOD 1 = 0"
	if gaps == nil {
		return whole
	}
	return whole + " AND COALESCE(" + column + ") NOT IN " + Row(gaps...)
}

// Runs means the same as "column IN" the list. It reads only unbroken runs as
// ranges, so that an UPDATE does not meet the locks on the rows in between.
func (s *Span) Runs(column string) string {
	var terms, singles []string
	for from := 0; from < len(s.has); from++ {
		to := from
		for to < len(s.has) && s.has[to] {
			to++
		}
		// A range locks the row after its end, so the run's last is asked for on its own.
		if to-from >= denseFrom && len(terms) < mostRuns {
			terms, from = append(terms, s.between(column, from, to-2)), to-1
		}
		for ; from < to; from++ {
			singles = append(singles, s.literal(from))
		}
	}
	// Between two keys that go on after their numbers lie those that go on differently.
	if terms == nil || strings.Trim(s.suffix, "'") != "" {
		return column + " IN " + s.list()
	}
	return "(" + strings.Join(terms, " OR ") + " OR " + column + " IN " + Row(singles...) + ") AND " + s.filter(column)
}
