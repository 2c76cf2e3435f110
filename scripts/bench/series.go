package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// series is a set of measurements of one thing.
type series []float64

// percentile returns the nearest-rank percentile, which is always a value that was measured.
func (s series) percentile(p float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	rank := int(math.Ceil(p * float64(len(s)) / 100))
	return slices.Sorted(slices.Values(s))[max(rank, 1)-1]
}

// median is 0 for a side that was left out of the run.
func (s series) median() float64 {
	if len(s) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// format gives the median with its spread.
func (s series) format(number func(float64) string) string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return number(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", number(s.median()), number(slices.Min(s)), number(slices.Max(s)))
}

// percentiles returns the percentile of each run.
func percentiles(runs []series, p float64) (each series) {
	for _, run := range runs {
		each = append(each, run.percentile(p))
	}
	return each
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func count[N int | float64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%.0f", float64(n))
}

// decimal keeps about three figures.
func decimal(n float64) string {
	switch {
	case n >= 100:
		return count(n)
	case n >= 10:
		return strconv.FormatFloat(n, 'f', 1, 64)
	}
	return strconv.FormatFloat(n, 'f', 2, 64)
}
