package shopdb

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// TriggerRight says on which tables this user is shown the triggers. Any other table may have some.
// MySQL shows them with the TRIGGER right, and MariaDB also to whoever may write the table.
type TriggerRight struct {
	grants []triggerGrant
}

// triggerGrant is one line of SHOW GRANTS. Its names are in lower case, and "*" stands for all.
type triggerGrant struct {
	database, table string
	revoked         bool
}

// The quotes are double ones under ANSI_QUOTES.
const quotedName = "(\\*|`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\")"

var grantLine = regexp.MustCompile(`^(GRANT|REVOKE) (.+?) ON ` + quotedName + `\.` + quotedName + ` `)

// ReadTriggerRight reads SHOW GRANTS, because information_schema leaves out the rights that come from roles.
func ReadTriggerRight(ctx context.Context, conn dbconn.Conn) (TriggerRight, error) {
	version, err := dbconn.Column[string](ctx, conn, "SELECT VERSION()")
	if err != nil {
		return TriggerRight{}, err
	}
	enough := []string{"TRIGGER", "ALL PRIVILEGES"}
	if strings.Contains(version[0], "MariaDB") {
		enough = append(enough, "INSERT", "UPDATE", "DELETE")
	}
	lines, err := dbconn.Column[string](ctx, conn, "SHOW GRANTS")
	var right TriggerRight
	for _, line := range lines {
		match := grantLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		rights := strings.Split(match[2], ", ")
		if slices.ContainsFunc(rights, func(right string) bool { return slices.Contains(enough, right) }) {
			right.grants = append(right.grants, triggerGrant{database: grantedName(match[3]), table: grantedName(match[4]), revoked: match[1] == "REVOKE"})
		}
	}
	return right, err
}

func grantedName(quoted string) string {
	if quoted == "*" {
		return quoted
	}
	quote := quoted[:1]
	return strings.ToLower(strings.ReplaceAll(quoted[1:len(quoted)-1], quote+quote, quote))
}

// Covers reports whether the table's Triggers are all that it has.
func (r TriggerRight) Covers(t *Table) bool {
	if len(t.Triggers) > 0 {
		return true
	}
	var global, revoked bool
	for _, grant := range r.grants {
		switch {
		case grant.database == "*":
			global = true
		case !grant.names(t):
		case grant.revoked:
			revoked = true
		default:
			return true
		}
	}
	// MySQL's partial revokes take one database out of a global grant.
	return global && !revoked
}

// patternSigns turns a quoted LIKE pattern into a regular expression.
var patternSigns = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")

func (g triggerGrant) names(t *Table) bool {
	database := strings.ToLower(t.Database)
	if g.table != "*" {
		return g.database == database && strings.EqualFold(g.table, t.BareName)
	}
	// In a grant on a whole database, the name is a pattern.
	matches, _ := regexp.MatchString("^"+patternSigns.Replace(regexp.QuoteMeta(g.database))+"$", database)
	return matches
}
