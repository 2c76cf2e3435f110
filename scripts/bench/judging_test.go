package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestMediansAndPercentiles(t *testing.T) {
	if got := (series{4000, 1000, 3000, 2000}).format(count); got != "2,500 (1,000–4,000)" {
		t.Errorf("got %s", got)
	}
	var descending series
	for n := 200.0; n > 0; n-- {
		descending = append(descending, n)
	}
	p50 := descending.percentile(50)
	p99 := descending.percentile(99)
	if p50 != 100 || p99 != 198 {
		t.Errorf("p50 is %v and p99 is %v, want 100 and 198", p50, p99)
	}
}

func TestAFailureLeavesTheOtherFiguresInTheReport(t *testing.T) {
	var l lab
	failed := !l.attempt(t.Context(), "first", func() error { return errors.New("the books are wrong") })
	worked := l.attempt(t.Context(), "second", func() error {
		l.report.addTable("Second", "", "Side", "Rate").add("ours", "12")
		return nil
	})
	if !failed || !worked {
		t.Errorf("the first failed: %t; the second worked: %t", failed, worked)
	}
	for _, want := range []string{"| Side | Rate |\n| ---- | ---: |\n| ours |   12 |\n", "first: the books are wrong"} {
		if text := l.report.markdown(); !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestTargetsAreJudgedOnlyWhenBothSidesRan(t *testing.T) {
	var r report
	r.atLeast("fast", 20, 20_000, 1000)
	r.atLeast("slow", 20, 19_900, 1000)
	r.atMost("late", 2, 21, 10)
	r.atMost("alone", 2, 21, 0)
	want := [][]string{
		{"fast", "at least 20x", "20x", "met"},
		{"slow", "at least 20x", "19.9x", "MISSED"},
		{"late", "at most 2x", "2.1x", "MISSED"},
	}
	if !slices.EqualFunc(r.targets, want, slices.Equal) {
		t.Errorf("got %q", r.targets)
	}
}
