package sqltext

import "strconv"

const (
	// denseFrom is the length from which a list is worth a look.
	denseFrom = 32
	// denseSpread is how many other rows a range may hold for each that is wanted.
	denseSpread = 4
)

// Span returns the least and greatest of values if they are many whole numbers
// of one length that lie close together, as the ids of orders that fall due
// together do. Reading that range and filtering it takes half the time of
// looking up each, so a query can say
//
//	column BETWEEN least AND greatest AND column + 0 IN (values)
func Span[T ~string](values []T) (least, greatest T, dense bool) {
	if len(values) < denseFrom {
		return "", "", false
	}
	least, greatest = values[0], values[0]
	for _, value := range values {
		if len(value) != len(least) {
			return "", "", false
		}
		for i := range len(value) {
			if value[i] < '0' || value[i] > '9' {
				return "", "", false
			}
		}
		least, greatest = min(least, value), max(greatest, value)
	}
	low, lowErr := strconv.ParseInt(string(least), 10, 64)
	high, highErr := strconv.ParseInt(string(greatest), 10, 64)
	return least, greatest, lowErr == nil && highErr == nil && high-low < denseSpread*int64(len(values))
}
