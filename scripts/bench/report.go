package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// report is everything that a run has measured.
type report struct {
	setting []string
	tables  []*table
	targets [][]string
	bars    []bar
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
	return text.String()
}

func (t *table) grid() string {
	rule := make([]string, len(t.header))
	rows := slices.Concat([][]string{t.header, rule}, t.rows)
	for _, row := range rows {
		for i, cell := range row {
			rule[i] = strings.Repeat("-", max(len(rule[i]), len(cell)))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			fmt.Fprintf(&text, "| %-*s ", len(rule[i]), cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}

// publish prints the report, and writes it with its chart into dir unless that is empty.
func (r *report) publish(terminal io.Writer, dir string) error {
	text := r.markdown()
	if _, err := io.WriteString(terminal, text); err != nil || dir == "" {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(dir, "report.md"), []byte(text), 0o600)
	if len(r.bars) == 0 {
		return err
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "drain.svg"), []byte(chart(r.bars)), 0o600))
}
