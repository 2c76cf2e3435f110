package recipe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// as is the same database for a new user. In the statements that give it its rights, $user and $db stand for the names.
func (r rig) as(grants string) rig {
	r.T.Helper()
	config, err := mysql.ParseDSN(r.DSN)
	r.Must(err)
	config.User = testservers.UniqueName()
	config.Passwd = "secret"
	r.run("CREATE USER " + config.User + " IDENTIFIED BY 'secret'")
	r.T.Cleanup(func() {
		r.DB.Exec("DROP USER " + config.User)
		r.DB.Exec("DROP ROLE IF EXISTS " + config.User + "_role")
	})
	r.run(strings.NewReplacer("$user", config.User, "$db", config.DBName).Replace(grants))
	return rig{&shoptest.Shop{T: r.T, DSN: config.FormatDSN()}}.with("multiStatements=true")
}

const plainRights = "GRANT SELECT, INSERT, UPDATE, DELETE ON $db.* TO $user;\n"

func TestATriggerThatTheUserCannotSeeStillRunsForEachOrder(t *testing.T) {
	r := newRig(t, smallShop+`INSERT INTO items VALUES (1, 1, 2), (2, 1, 3);
		CREATE TRIGGER audit AFTER UPDATE ON skus FOR EACH ROW INSERT INTO log (order_id, note) VALUES (0, NEW.stock)`)
	r.as(plainRights).closeAll(stockRecipe, "1", "2")
	r.want(logged, "0 2, 0 5")
}

func TestBatchesAreWholeOnlyWhereTheUserWouldSeeATrigger(t *testing.T) {
	r := newRig(t, smallShop)
	isMariaDB := strings.Contains(r.text("SELECT VERSION()"), "MariaDB")
	// The tests' databases are named ot_ and some letters. The first letters make a pattern that is this test's own.
	pattern := strings.Replace(r.text("SELECT LEFT(DATABASE(), 12)"), "_", `\_`, 1) + "%"
	byRole := "CREATE ROLE $user_role;\nGRANT TRIGGER ON $db.* TO $user_role;\nGRANT $user_role TO $user;\n"
	for grants, seesTriggers := range map[string]bool{
		"":                                 false,
		"GRANT TRIGGER ON orders TO $user": false,
		"GRANT TRIGGER ON `$db_other`.* TO $user":                                    false,
		"GRANT TRIGGER ON orders TO $user;\nGRANT TRIGGER ON skus TO $user":          true,
		"GRANT ALL ON $db.* TO $user":                                                true,
		"GRANT TRIGGER ON *.* TO $user":                                              true,
		"REVOKE ALL ON $db.* FROM $user;\nGRANT ALL ON `" + pattern + "`.* TO $user": true,
		byRole: false,
		byRole + "SET DEFAULT ROLE $user_role /*!80000 TO */ /*M! FOR */ $user": true,
	} {
		notes := sqlshop.Review(t.Context(), r.as(plainRights+grants).DB, shoptest.WriteFile(t, stockRecipe)).Notes
		whole := !strings.Contains(fmt.Sprint(notes), "order by order")
		if want := seesTriggers || isMariaDB; whole != want {
			t.Errorf("after %q batches are whole: %v, want %v", grants, whole, want)
		}
	}
}
