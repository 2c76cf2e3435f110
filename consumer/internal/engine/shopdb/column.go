package shopdb

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Column is a column of a table.
type Column struct {
	Name string
	// Type is the bare type, such as "bigint".
	Type string
	// Scale is the number of decimal places, if the column [Column.HasScale].
	Scale int32
	// Length is the most bytes that a text or binary column holds.
	Length int
	// ZeroFill says that the server prints the number with leading zeros.
	ZeroFill bool
	// Charset is empty unless the column holds text.
	Charset string
	// Generated says that the server works the column out from others.
	Generated bool
	// AutoIncrement says that the server numbers the rows in this column.
	AutoIncrement bool
}

// SQL is the column's name, quoted.
func (c Column) SQL() string { return sqltext.Name(c.Name) }

// IsExactNumber reports an integer or DECIMAL column.
func (c Column) IsExactNumber() bool {
	switch c.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal":
		return true
	}
	return false
}

// HasScale reports a column that rounds to a fixed number of decimal places, as DOUBLE(10, 2) also does.
func (c Column) HasScale() bool { return c.IsExactNumber() || c.Scale > 0 }

// IsText reports a column of characters or bytes.
func (c Column) IsText() bool { return c.Length > 0 }

// Literal writes value in the column's own type, or returns false if no row
// could hold it. MySQL would cast '7abc' to match 7, and would pass over the
// index to compare a number with text.
//
// A value gives the same literal with or without the padding that the server
// adds to this column, so literals can be compared with each other.
func (c Column) Literal(value string) (string, bool) {
	switch {
	case c.IsExactNumber():
		return c.number(value)
	case c.Type == "binary":
		return sqltext.Bytes(value + strings.Repeat("\x00", max(c.Length-len(value), 0))), true
	case strings.HasSuffix(c.Type, "binary") || strings.HasSuffix(c.Type, "blob"):
		return sqltext.Bytes(value), true
	case c.Type == "char":
		value = strings.TrimRight(value, " ")
	}
	return sqltext.Text(value), utf8.ValidString(value) && !strings.ContainsFunc(value, c.lacks)
}

var numberParts = regexp.MustCompile(`^(-?)(0*)([0-9]{1,65})(\.[0-9]{1,38})?$`)

func (c Column) number(value string) (string, bool) {
	if isDigits(value) {
		return value, true
	}
	parts := numberParts.FindStringSubmatch(value)
	if parts == nil || parts[2] != "" && !c.ZeroFill || parts[4] != "" && c.Scale == 0 {
		return "", false
	}
	return parts[1] + parts[3] + strings.TrimRight(strings.TrimRight(parts[4], "0"), "."), true
}

// lacks reports a character that the column cannot store. To compare it would be an error, and not a miss.
func (c Column) lacks(r rune) bool {
	if r < utf8.RuneSelf {
		return false
	}
	switch c.Charset {
	case "ascii":
		return true
	case "latin1": // to MySQL this is Windows-1252
		_, has := charmap.Windows1252.EncodeRune(r)
		return !has && !strings.ContainsRune("\u0081\u008d\u008f\u0090\u009d", r)
	case "", "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return false
	default:
		return r > 0xFFFF
	}
}

// isDigits spares nearly every key the regular expression.
func isDigits(value string) bool {
	n, err := strconv.ParseUint(value, 10, 64)
	return err == nil && (value[0] != '0' || n == 0 && len(value) == 1)
}
