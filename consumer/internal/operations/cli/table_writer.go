package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type jsonFlag struct {
	JSON bool `name:"json" help:"Print JSON, for scripts."`
}

// answer prints value as JSON, or has draw lay it out for a person.
func (a *app) answer[T any](flag jsonFlag, value T, draw func(*tableWriter)) error {
	if flag.JSON {
		encoder := json.NewEncoder(a.Out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	w := &tableWriter{Writer: tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)}
	draw(w)
	return w.Flush()
}

// tableWriter writes text in aligned columns. An empty row starts a new table.
type tableWriter struct{ *tabwriter.Writer }

func (w *tableWriter) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = forTerminal(cell)
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}

// forTerminal quotes text that could steer the terminal, or be mistaken for other text.
func forTerminal(text string) string {
	if !utf8.ValidString(text) || text != strings.TrimSpace(text) || strings.HasPrefix(text, `"`) ||
		strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func (w *tableWriter) order(order operator.Order) {
	w.row("Order", order.Key)
	w.row("State", string(order.State))
	w.row("Deadline", utcTime(order.Deadline))
	w.row("Why", order.Why)
}

func utcTime(at time.Time) string {
	if at.IsZero() {
		return "-"
	}
	return at.UTC().Format("2006-01-02 15:04:05.000Z")
}
