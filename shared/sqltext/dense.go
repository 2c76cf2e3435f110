package sqltext

import (
	"strconv"
	"strings"
)

const (
	// denseFrom is the length from which a list is worth a look.
	denseFrom = 32
	// denseSpread is how many other rows a range may hold for each that is wanted.
	denseSpread = 4
)

// Span returns the least and greatest of values, which are keys or their
// literals, if they are many and differ only in a run of digits whose numbers
// lie close together. The keys of orders that fall due together often do, and
// such keys sort alike in every collation.
func Span[T ~string](values []T) (least, greatest T, dense bool) {
	// A hex literal, a negative number and a tuple do not sort as they are written.
	if len(values) < denseFrom || strings.IndexAny(string(values[0]), "-(") == 0 || strings.Contains(string(values[0]), "X'") {
		return "", "", false
	}
	first := values[0]
	least, greatest = first, first
	from, to := len(first), 0
	for _, value := range values {
		if len(value) != len(first) {
			return "", "", false
		}
		for i := range len(value) {
			if value[i] == first[i] {
				continue
			}
			if value[i] < '0' || value[i] > '9' || first[i] < '0' || first[i] > '9' {
				return "", "", false
			}
			from, to = min(from, i), max(to, i+1)
		}
		least, greatest = min(least, value), max(greatest, value)
	}
	low, lowErr := strconv.ParseUint(string(least[min(from, to):to]), 10, 64)
	high, highErr := strconv.ParseUint(string(greatest[min(from, to):to]), 10, 64)
	return least, greatest, lowErr == nil && highErr == nil && high-low < denseSpread*uint64(len(values))
}

// Within, followed by a list whose Span is least to greatest, means the same as
// "column IN". It reads that range and filters it, which takes half the time of
// a descent of the index for each value: COALESCE hides the list from the planner.
func Within(column, least, greatest string) string {
	return column + " BETWEEN " + least + " AND " + greatest + " AND COALESCE(" + column + ") IN "
}
