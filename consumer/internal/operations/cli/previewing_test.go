package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

func shopWithSharedSKU(t *testing.T) *shoptest.Shop {
	s := shoptest.New(t)
	s.Must(sampleshop.Place(s.DB, sampleshop.Order{Key: "1", Lines: []sampleshop.Line{{SKU: 7, Quantity: 2}}, Coupon: 9}))
	s.Must(sampleshop.Place(s.DB, sampleshop.Order{Key: "2", Lines: []sampleshop.Line{{SKU: 7, Quantity: 3}}}))
	return s
}

func TestPreviewShowsEveryKindOfChangeAndKeepsNone(t *testing.T) {
	t.Parallel()
	s := shopWithSharedSKU(t)
	s.Exec("CREATE TABLE tally (name VARCHAR(9) PRIMARY KEY, n INT)")
	s.Exec("CREATE TABLE holds (id BIGINT PRIMARY KEY)")
	s.Exec("CREATE TABLE trail (order_id BIGINT, token CHAR(36), at DATETIME(6))")
	s.Exec("INSERT INTO tally VALUES ('closed', 40)")
	s.Exec("INSERT INTO holds VALUES (2)")
	withRecipe(s, "", rawStep("tally", "INSERT INTO tally (name, n) VALUES ('closed', SIGN(@key)) ON DUPLICATE KEY UPDATE n = n + 1")+
		rawStep("holds", "DELETE FROM holds WHERE id = @key")+rawStep("trail", "INSERT INTO trail VALUES (@key, UUID(), NOW(6))"),
	).says("preview 1 2", 0, "id=1: status 0 -> 2, closed_at NULL ->", "id=7: available 999995 -> 1000000", "id=9: used 1 -> 0", `order_id=2 note="closed unpaid"`,
		"name=closed: n 40 -> 42", "removed: id=2", "added: order_id=1 token=", "The batch equals one by one", "runs: `order_log`.`id`, `trail`.`token` Rolled back")
	s.CheckBooks(0)
	if n := s.Count("SELECT n + (SELECT COUNT(*) FROM trail) FROM tally"); n != 40 {
		t.Errorf("the tally is %d", n)
	}
}

func TestPreviewFindsABatchThatDiffers(t *testing.T) {
	t.Parallel()
	s := shopWithSharedSKU(t)
	s.Exec("CREATE TABLE ledger (order_id BIGINT PRIMARY KEY, balance INT)")
	// A seeded RAND begins anew in each statement, which the recipe's rules do not know.
	withRecipe(s, "", rawStep("ledger", "INSERT INTO ledger SELECT id, FLOOR(RAND(1) * 1000) FROM orders WHERE id IN @keys")).
		says("preview 1 2", attention, "only one by one (1): `ledger` added: order_id=2 balance=405", "batch = false")
}

func TestPreviewSaysWhyAnOrderWouldNotClose(t *testing.T) {
	t.Parallel()
	s := shopWithSharedSKU(t)
	s.Place("3", "4", "5")
	s.Exec("UPDATE orders SET status = 1 WHERE id = 3")
	s.Exec("DELETE FROM coupons WHERE id = 4")
	s.Exec("CREATE TABLE holds (id BIGINT PRIMARY KEY)")
	s.Exec("INSERT INTO holds VALUES (5)")
	live := s.DB.Begin()
	defer live.Rollback()
	s.Must(live.Exec("UPDATE coupons SET used = 2 WHERE id = 9").Error)
	s.Must(live.Exec("DELETE FROM holds WHERE id = 5").Error)
	a := withRecipe(s, "", rawStep("holds", "DELETE FROM holds WHERE id = @key"))
	a.says("preview 1 2 3 4 5 2x --timeout 1m", attention, "1 would not close: a row that it needs is locked", "2 would close", "3 would not close: it is paid",
		`4 would not close: release "coupon"`, "5 would not close: a row that it needs is locked", "2x would not close: there is no such order")
	a.says("preview 1 1", 2, "given twice")
	a.says("preview", 2, "at least one")
}

func TestPreviewCannotBeCommittedOrKeptWaiting(t *testing.T) {
	t.Parallel()
	s := shopWithSharedSKU(t)
	s.Exec("CREATE PROCEDURE finish(id BIGINT) COMMIT")
	withRecipe(s, "", rawStep("commit", "CALL finish(@key)")).says("preview 1", attention, "XAER_RMFAIL")
	s.Exec("CREATE PROCEDURE dawdle(id BIGINT) DO SLEEP(600)")
	withRecipe(s, "", rawStep("slow", "CALL dawdle(@key)")).says("preview 1 --timeout 300ms", 1, "rolled back after 300ms")
	s.Exec("UPDATE skus SET available = available")
	s.CheckBooks(0)
}

func TestPreviewComparesTheRecipeWithTheShopsOwnCancelCode(t *testing.T) {
	t.Parallel()
	s := shopWithSharedSKU(t)
	s.Exec("CREATE TABLE members (id INT PRIMARY KEY, points INT)")
	s.Exec("INSERT INTO members VALUES (5, 10), (6, 10)")
	s.Exec("ALTER TABLE orders ADD member_id INT DEFAULT 5")
	a := withRecipe(s, "", "")
	first := filepath.Join(t.TempDir(), "first")
	a.says("preview 2 --timeout 1m --record "+first, 0, "Recorded.")
	a.says("preview --compare "+first, 1, "let the shop's own code cancel the orders first")
	s.Exec("UPDATE orders SET status = 2, closed_at = NOW() + INTERVAL 1 HOUR WHERE id = 2")
	s.Exec("UPDATE skus SET available = available + 3 WHERE id = 7")
	s.Exec("INSERT INTO order_log (order_id, note) VALUES (2, 'closed unpaid')")
	s.Exec("UPDATE members SET points = 0 WHERE id = 6")
	a.says("preview --compare "+first, 0, "wrote the same as the recipe")

	// For this order the shop's code gives back points, which the recipe lacks, and keeps the coupon, which the recipe frees.
	second := filepath.Join(t.TempDir(), "second")
	a.says("preview 1 --timeout 1m --record "+second, 0)
	s.Exec("UPDATE orders SET status = 2, closed_at = NOW() WHERE id = 1")
	s.Exec("UPDATE skus SET available = available + 2 WHERE id = 7")
	s.Exec("INSERT INTO order_log (order_id, note) VALUES (1, 'timed out')")
	s.Exec("UPDATE members SET points = 15 WHERE id = 5")
	a.says("preview --compare "+second, attention, "only the shop's code: `members` id=5: points 10 -> 15", "only the recipe: `coupons` id=9: used 1 -> 0",
		"only the shop's code: `order_log` added: order_id=1 note=\"timed out\"", "the shop's code: 4")
	a.says("preview --compare "+shoptest.WriteFile(t, "text"), 1, "was not written by `preview --record`")
}

func TestCheckAndPreviewCoverEveryShard(t *testing.T) {
	t.Parallel()
	s := shopWithSharedSKU(t)
	for _, shard := range []string{"1", "2"} {
		s.Exec("CREATE TABLE orders_" + shard + " LIKE orders")
		s.Exec("INSERT INTO orders_" + shard + " SELECT * FROM orders WHERE id = " + shard)
	}
	text := strings.NewReplacer(`"orders"`, "'orders_{shard}'\nshards = ['1', '2']", "FROM orders ", "FROM orders_{shard} ").Replace(sampleshop.Recipe)
	a := adopter{s, []string{"RECIPE=" + shoptest.WriteFile(t, text)}}
	a.says("preview 1 2 --timeout 1m", 0, "`orders_1` id=1: status 0 -> 2", "`orders_2` id=2: status 0 -> 2", "available 999995 -> 1000000", "The batch equals one by one")
	s.Exec("ALTER TABLE orders_2 DROP PRIMARY KEY")
	a.says("check", attention, "2 shards were checked", "CREATE INDEX `by_id` ON `orders_2`")
}
