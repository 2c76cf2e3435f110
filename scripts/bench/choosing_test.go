package main

import (
	"strings"
	"testing"
)

func TestShapesAndSidesAloneChooseTheDrain(t *testing.T) {
	opts, err := parseOptions([]string{"-only", " Base, ours,"})
	if err != nil {
		t.Fatal(err)
	}
	only := opts.only
	if !only.parts.has("drain") || only.parts.has("scale") || only.shapes.has("hot") || only.sides.has("usual") || !only.sides.has("ours") {
		t.Errorf("chose\n%s", only)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-only bass":      `"bass"`,
		"-only base ours": "commas",
		"-runs 0":         "-runs",
		"-orders 10":      "-orders",
		"-workers 500":    "-workers",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", args, err, want)
		}
	}
}
