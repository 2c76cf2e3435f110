package migrations

import (
	"io/fs"
	"iter"
	"regexp"
)

var createTable = regexp.MustCompile(`CREATE TABLE IF NOT EXISTS (\w+) \(\s*(\w+)`)

// Tables yields each table that the migrations create, with its first column.
func Tables() iter.Seq2[string, string] {
	return func(yield func(table, column string) bool) {
		// Embedded files can always be read.
		entries, _ := fs.ReadDir(files, ".")
		for _, entry := range entries {
			text, _ := files.ReadFile(entry.Name())
			for _, match := range createTable.FindAllStringSubmatch(string(text), -1) {
				if !yield(match[1], match[2]) {
					return
				}
			}
		}
	}
}
