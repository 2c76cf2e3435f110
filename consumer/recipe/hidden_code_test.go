package recipe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const (
	twoLines = "INSERT INTO items VALUES (1, 1, 2), (2, 1, 3);\n"
	// stampStock has each log row note the stock, through a function.
	stampStock = `CREATE FUNCTION stock_now() RETURNS INT READS SQL DATA RETURN (SELECT stock FROM skus WHERE id = 1);
		CREATE TRIGGER stamp BEFORE INSERT ON log FOR EACH ROW SET NEW.note = stock_now()`
	logOrders = "INSERT INTO log (order_id) SELECT id FROM orders WHERE id IN @keys"
)

// besideIt returns another database on the same server, and its name.
func (r rig) besideIt() (other rig, name string) {
	db, dsn := testservers.MySQL(r.T)
	other = rig{&shoptest.Shop{T: r.T, DB: db, DSN: dsn}}
	return other, other.text("SELECT DATABASE()")
}

func TestAFunctionThatTheUserCannotSeeIsNotTakenForABuiltIn(t *testing.T) {
	r := newRig(t, smallShop+twoLines+stampStock)
	r.as(plainRights+"GRANT TRIGGER ON $db.* TO $user").closeAll(stockRecipe+rawStep("log", logOrders), "1", "2")
	r.want(logged, "1 2, 2 5")
}

func TestBuiltInFunctionsAndTypesInATriggerSlowNoBatch(t *testing.T) {
	r := newRig(t, smallShop+`CREATE TRIGGER stamp BEFORE INSERT ON log FOR EACH ROW BEGIN DECLARE moment DATETIME(3) DEFAULT NOW(3); `+
		`DECLARE size ENUM('s', 'l'); DECLARE n DECIMAL(9, 2); IF (NEW.order_id IN (1, 2)) THEN SET NEW.note = CONCAT(IFNULL(n, 0), DATE_FORMAT(moment, '%Y')); END IF; END`)
	user := r.as(plainRights + "GRANT TRIGGER ON $db.* TO $user")
	notes := sqlshop.Review(t.Context(), user.DB, shoptest.WriteFile(t, stockRecipe+rawStep("log", logOrders))).Notes
	if len(notes) > 0 {
		t.Errorf("the notes are %v", notes)
	}
}

func TestATriggerInAnotherDatabaseSeesEachOrderInTurn(t *testing.T) {
	r := newRig(t, smallShop+twoLines)
	other, name := r.besideIt()
	other.run(smallShop + stampStock)
	inOther := orderPart + rowStep("stock", lines, name+".skus", "id", addStock) + rawStep("log", strings.Replace(logOrders, "log", name+".log", 1))
	r.closeAll(inOther, "1", "2")
	other.want(logged, "1 2, 2 5")
}

func TestACascadeIntoATableThatTheUserOnlyReadsIsFollowed(t *testing.T) {
	r := newRig(t, smallShop+`CREATE TABLE holds (id BIGINT PRIMARY KEY);
		INSERT INTO holds VALUES (1), (2)`)
	other, name := r.besideIt()
	other.run(fmt.Sprintf(`CREATE TABLE seats (hold BIGINT, FOREIGN KEY (hold) REFERENCES %s.holds (id) ON DELETE CASCADE);
		INSERT INTO seats VALUES (1), (2)`, r.text("SELECT DATABASE()")))
	user := r.as(plainRights + "GRANT TRIGGER ON $db.* TO $user;\nGRANT SELECT ON " + name + ".* TO $user")
	user.closeAll(orderPart+rawStep("hold", "DELETE FROM holds WHERE id = @key")+
		rawStep("log", "INSERT INTO log (order_id, note) SELECT @key, COUNT(*) FROM "+name+".seats"), "1", "2")
	r.want(logged, "1 1, 2 0")
}

func TestATriggerOnATableThatOnlyAnotherTriggerWritesIsNotMissed(t *testing.T) {
	r := newRig(t, smallShop+`CREATE TABLE entries (amount INT);
		CREATE TRIGGER enter AFTER UPDATE ON orders FOR EACH ROW INSERT INTO entries VALUES (10);
		CREATE TRIGGER move AFTER INSERT ON entries FOR EACH ROW UPDATE skus SET stock = stock + NEW.amount WHERE id = 1`)
	user := r.as("GRANT SELECT ON $db.* TO $user;\nGRANT UPDATE, TRIGGER ON orders TO $user;\nGRANT INSERT, TRIGGER ON log TO $user")
	user.closeAll(orderPart+rawStep("log", "INSERT INTO log (order_id, note) SELECT @key, stock FROM skus WHERE id = 1"), "1", "2")
	r.want(logged, "1 10, 2 20")
}
