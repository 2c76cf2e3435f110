// Package sqltext writes values as SQL literals.
//
// A statement without placeholders is one round trip on any connection, where
// a prepared one is two and, in GORM, a cache entry for each length of IN list.
// Nothing here is escaped: whatever is not plainly harmless is written in hex,
// so no character set or sql_mode changes what a literal means.
//
// Like all of shared/, it carries no promise to users.
package sqltext

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// KeepInLists goes before a statement with a long IN list. MariaDB would turn
// the list into a join, which may scan and lock other rows; MySQL sees a comment.
const KeepInLists = "/*M! SET STATEMENT in_predicate_conversion_threshold=0 FOR */ "

// ReadOnly is true on a read-only server, whether that says 1 or ON. Aurora's readers set only innodb_read_only.
const ReadOnly = "(CONCAT(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only)"

// Text is s as a literal that compares in the collation of a text column.
func Text(s string) string {
	if harmless(s) {
		return "'" + s + "'"
	}
	return "_utf8mb4 X'" + hex.EncodeToString([]byte(s)) + "'"
}

// Bytes is s as a literal for a binary column.
func Bytes(s string) string {
	if harmless(s) {
		return "'" + s + "'"
	}
	return "X'" + hex.EncodeToString([]byte(s)) + "'"
}

func harmless(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '\'' || c == '\\' {
			return false
		}
	}
	return true
}

// BytesList is the parenthesised list that follows IN. It must not be empty.
func BytesList(values []string) string {
	return List(values, Bytes)
}

// List renders each value and puts them in parentheses, with commas between.
func List[T interface{ ~string | ~int64 }](values []T, literal func(T) string) string {
	var list strings.Builder
	list.WriteByte('(')
	for i, value := range values {
		if i > 0 {
			list.WriteByte(',')
		}
		text := literal(value)
		if i == 0 {
			list.Grow(len(values) * (len(text) + 1))
		}
		list.WriteString(text)
	}
	list.WriteByte(')')
	return list.String()
}

// Row is the parenthesised list of literals that follows VALUES.
func Row(literals ...string) string {
	return "(" + strings.Join(literals, ",") + ")"
}

// Int is n as a literal.
func Int[T ~int | ~int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// Time is t as a UTC DATETIME literal, or NULL for the zero time.
func Time(t time.Time) string {
	if t.IsZero() {
		return "NULL"
	}
	return t.UTC().Format("'2006-01-02 15:04:05.000'")
}

// FromNow is the database's UTC time, d from now.
func FromNow(d time.Duration) string {
	return "(UTC_TIMESTAMP(3) + INTERVAL " + Int(d.Microseconds()) + " MICROSECOND)"
}

// Micros selects a UTC DATETIME as microseconds since 1970, and NULL as 0. A
// number is out of the reach of the connection's loc and parseTime.
func Micros(datetime string) string {
	return "IFNULL(TIMESTAMPDIFF(MICROSECOND, TIMESTAMP'1970-01-01 00:00:00', " + datetime + "), 0)"
}

// FromMicros is the time that [Micros] selected.
func FromMicros(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// Name quotes an identifier.
func Name(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// UnionAll joins SELECTs, each of which may have its own ORDER BY and LIMIT.
func UnionAll(selects []string) string {
	if len(selects) == 1 {
		return selects[0]
	}
	return "(" + strings.Join(selects, ") UNION ALL (") + ")"
}
