package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// report is everything that a run has measured.
type report struct {
	setting  []string
	tables   []*table
	targets  [][]string
	bars     []bar
	failures []string
}

type table struct {
	title, method string
	header        []string
	rows          [][]string
}

func (r *report) addTable(title, method string, header ...string) *table {
	t := &table{title: title, method: method, header: header}
	r.tables = append(r.tables, t)
	return t
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (r *report) judge(measure, target, measured string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	r.targets = append(r.targets, []string{measure, target, measured, verdict})
}

func (r *report) atLeast(measure string, times, ours, theirs float64) {
	r.judgeRatio(measure, fmt.Sprintf("at least %gx", times), ours, theirs, ours >= times*theirs)
}

func (r *report) atMost(measure string, times, ours, theirs float64) {
	r.judgeRatio(measure, fmt.Sprintf("at most %gx", times), ours, theirs, ours <= times*theirs)
}

// judgeRatio gives no verdict if either side was left out of the run.
func (r *report) judgeRatio(measure, target string, ours, theirs float64, met bool) {
	if ours != 0 && theirs != 0 {
		r.judge(measure, target, fmt.Sprintf("%.3gx", ours/theirs), met)
	}
}

// markdown pads the cells, so that the same text reads well in a terminal.
func (r *report) markdown() string {
	var text strings.Builder
	text.WriteString("# Benchmark\n\n- " + strings.Join(r.setting, "\n- ") + "\n")
	targets := &table{title: "Targets", method: "Ratios are of medians.", header: []string{"Measure", "Target", "Measured", "Verdict"}, rows: r.targets}
	for _, t := range append(slices.Clone(r.tables), targets) {
		if len(t.rows) > 0 {
			fmt.Fprintf(&text, "\n## %s\n\n%s\n\n%s", t.title, t.method, t.grid())
		}
	}
	for _, failure := range r.failures {
		fmt.Fprintf(&text, "\n## Failed\n\n```\n%s\n```\n", failure)
	}
	return text.String()
}

// grid aligns a column to the right if it is not the first and each of its cells begins with a digit.
func (t *table) grid() string {
	lines := make([]string, 2+len(t.rows))
	for i, heading := range t.header {
		width := max(3, utf8.RuneCountInString(heading))
		numeric := i > 0
		for _, row := range t.rows {
			width = max(width, utf8.RuneCountInString(row[i]))
			numeric = numeric && (row[i] == "" || strings.ContainsAny(row[i][:1], "0123456789"))
		}
		format := "| %-*s "
		rule := strings.Repeat("-", width)
		if numeric {
			format = "| %*s "
			rule = rule[1:] + ":"
		}
		lines[0] += fmt.Sprintf(format, width, heading)
		lines[1] += fmt.Sprintf(format, width, rule)
		for n, row := range t.rows {
			lines[2+n] += fmt.Sprintf(format, width, row[i])
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}

// save writes the report and its chart into dir, unless that is empty.
func (r *report) save(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(dir, "report.md"), []byte(r.markdown()), 0o600)
	if len(r.bars) == 0 {
		return err
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "drain.svg"), []byte(chart(r.bars)), 0o600))
}
