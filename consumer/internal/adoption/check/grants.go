package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/migrations"
)

// account is a database and a user, both quoted.
type account struct {
	database, user string
}

func (a account) grant(rights, table string) string {
	return fmt.Sprintf("GRANT %s ON %s.%s TO %s;", rights, a.database, table, a.user)
}

// trials has a statement that needs each right. Each takes a table and one of its columns.
var trials = map[string]string{
	"SELECT": "SELECT %[2]s FROM %[1]s",
	"INSERT": "INSERT INTO %s (%s) VALUES (NULL)",
	"UPDATE": "UPDATE %s SET %s = NULL",
	"DELETE": "DELETE FROM %[1]s",
}

// rightsOn returns what `run` needs on one of our tables with these settings. docs/guarantees.md lists the same.
func (c *checker) rightsOn(table string) []string {
	rights := "SELECT INSERT UPDATE DELETE"
	switch strings.TrimPrefix(table, "ordertimeout_") {
	case "history":
		rights = "SELECT INSERT DELETE"
	case "scopes", "rates", "turn":
		rights = "SELECT INSERT UPDATE"
	case "order_tables":
		rights = "SELECT INSERT"
	case "payment_reports":
		rights = "SELECT UPDATE DELETE"
	case "discovery":
		rights = "SELECT"
		if c.Discover || c.Shadow {
			rights = "SELECT INSERT UPDATE"
		}
	case "shadow":
		rights = ""
		if c.Shadow {
			rights = "SELECT INSERT DELETE"
		}
	}
	return strings.Fields(rights)
}

func (c *checker) checkGrants(ctx context.Context, conn dbconn.Preparer, account account) {
	granted := true
	for table, column := range migrations.Tables() {
		var missing []string
		for _, right := range c.rightsOn(table) {
			if denied(ctx, conn, fmt.Sprintf(trials[right], table, column)) {
				missing = append(missing, right)
			}
		}
		if len(missing) > 0 {
			granted = false
			rights := strings.Join(missing, ", ")
			c.problem("grants", "this user lacks "+rights+" on "+table, account.grant(rights, table))
		}
	}
	if granted {
		c.ok("grants", "this user has what `run` needs on the ordertimeout tables")
	}
}

// isDenied reports a missing privilege on a table, column or routine.
func isDenied(err error) bool {
	server, is := errors.AsType[*mysql.MySQLError](err)
	return is && (server.Number == 1142 || server.Number == 1143 || server.Number == 1370)
}

// denied has the server check a statement's privileges without running it. It does so before it looks for the table.
func denied(ctx context.Context, conn dbconn.Preparer, statement string) bool {
	prepared, err := conn.PrepareContext(ctx, statement)
	if err == nil {
		defer prepared.Close()
	}
	return isDenied(err)
}
