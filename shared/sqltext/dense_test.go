package sqltext_test

import (
	"fmt"
	"testing"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

func TestOnlyNeighboursThatSortAsWrittenHaveASpan(t *testing.T) {
	for _, c := range []struct {
		format      string
		first, step int
		want        string
	}{
		{"%d", 1000, 1, "1000 1039"},
		{"%d", 1117, -3, "1000 1117"},
		{"'SO-%06d-W'", 990, 1, "'SO-000990-W' 'SO-001029-W'"},
		{"%d", 1000, 5, ""},
		{"%d", 990, 1, ""},
		{"%d", 1000, 0, ""},
		{"-%d", 1000, 1, ""},
		{"'%x'", 0x1000, 1, ""},
		{"_utf8mb4 X'%d'", 4140, 1, ""},
		{"(1,%d)", 1000, 1, ""},
	} {
		values := make([]string, 40)
		for i := range values {
			values[i] = fmt.Sprintf(c.format, c.first+i*c.step)
		}
		got := ""
		if least, greatest, dense := sqltext.Span(values); dense {
			got = least + " " + greatest
		}
		if got != c.want {
			t.Errorf("from %s in steps of %d: got %q, want %q", values[0], c.step, got, c.want)
		}
	}
}
