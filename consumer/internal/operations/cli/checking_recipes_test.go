package cli_test

import (
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

func TestCheckExplainsAStepWithASubqueryForOneValue(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Place("1", "2")
	step := rawStep("scalar", "UPDATE skus SET available = available + 1 WHERE id = 1 + (SELECT status FROM orders WHERE id = @key)")
	withRecipe(s, "", step).says("check", 0, `ok release "scalar"`)
}

func TestCheckFindsScansInEmptyTables(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Exec("ALTER TABLE order_items DROP INDEX by_order")
	s.Exec("ALTER TABLE coupons DROP PRIMARY KEY")
	s.Exec("CREATE TABLE gifts (id INT PRIMARY KEY, order_no VARCHAR(20), coupon BIGINT, taken INT, KEY (order_no))")
	joined := rawStep("joined", "UPDATE orders o JOIN gifts AS g ON g.coupon = o.coupon_id SET g.taken = 0 WHERE o.id = @key")
	a := withRecipe(s, "", joined+rawStep("text", "DELETE FROM gifts WHERE order_no = @key")+rawStep("wrapped", "DELETE FROM gifts WHERE ABS(id) = @key"))
	indexes := []string{
		"CREATE INDEX `by_order_id` ON `order_items` (`order_id`);", "CREATE INDEX `by_id` ON `coupons` (`id`);", "CREATE INDEX `by_coupon` ON `gifts` (`coupon`);",
	}
	a.says("check", attention, append(indexes, "`order_no` is text and is compared with a number", `problem release "wrapped" it would scan gifts`, "problems found: 5")...)
	for _, index := range indexes {
		s.Exec(index)
	}
	withRecipe(s, "", rawStep("json", "INSERT INTO order_log (order_id, note) SELECT o.id, j.n FROM orders o, JSON_TABLE(o.payment_id, '$[*]' COLUMNS (n INT PATH '$')) j WHERE o.id IN @keys")).says("check", 0)
	withRecipe(s, "", joined+rawStep("text", "DELETE FROM gifts WHERE order_no = CONCAT(@key)")).says("check", 0, `release "joined" it runs order by order`, "transactions take turns")
}

func TestCheckExplainsNarrowBatchesAndOddDeadlines(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Place("1")
	withRecipe(s, "batch = false", "").says("check", 0, "one to a transaction, as batch is false")
	withRecipe(s, "", rawStep("ledger", "INSERT INTO coupons SELECT -@key, available > 0 FROM skus WHERE id = 1")).says("check", 0, `it runs order by order, as release "ledger" depends on what it changes`)
	s.Exec("CREATE TABLE ledger (order_id BIGINT, balance INT)")
	withRecipe(s, "", rawStep("ledger", "INSERT INTO ledger VALUES (@key, 0)")).says("check", 0, "is sent once for each order, as it has @key")
	withRecipe(s, `deadline = "created_at + INTERVAL 30 MINUTE"`, "").says("check", attention, "problem order.deadline", "UNIX_TIMESTAMP()")
	withRecipe(s, "", "", "DISCOVER=true").says("check", attention, "problem discovery")
}

func TestCheckAndPreviewRefuseACloseThatLeavesTheOrderUnpaid(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Place("1")
	for _, status := range []string{"", "status = 0, "} {
		a := adopter{s, []string{"RECIPE=" + shoptest.WriteFile(t, strings.Replace(sampleshop.Recipe, "status = 2, ", status, 1))}}
		a.says("check", attention, "problem order.close it leaves the order unpaid")
		a.says("preview 1", attention, "1 would not close: order.close: the order still meets order.unpaid")
	}
}

func TestCheckObjectsToADeadlineThatIsAlwaysNull(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	a := withRecipe(s, `deadline = "UNIX_TIMESTAMP(IF(id = 2, created_at, CONVERT_TZ(created_at, 'Nowhere/Land', '+00:00'))) + 1800"`, "")
	a.says("check", 0)
	s.Place("1")
	a.says("check", attention, "problem order.deadline it is NULL for every unpaid order")
	s.Place("2")
	a.says("check", 0)
}

func TestCheckObjectsToCreationTimesInTheFuture(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Place("1")
	s.Exec("ALTER TABLE orders ADD expires_at DATETIME")
	s.Exec("UPDATE orders SET created_at = NOW() + INTERVAL 8 HOUR, expires_at = NOW() + INTERVAL 8 HOUR")
	for _, deadline := range []string{
		"UNIX_TIMESTAMP(created_at) + 1800", "UNIX_TIMESTAMP(DATE_ADD(created_at, INTERVAL 30 MINUTE))", "IF(id > 0, UNIX_TIMESTAMP(created_at + INTERVAL 1 DAY), NULL)",
	} {
		withRecipe(s, `deadline = "`+deadline+`"`, "").says("check", attention, "problem order.deadline", "in the future")
	}
	for _, deadline := range []string{"UNIX_TIMESTAMP(created_at) + 60 * (SELECT 30) - 8 * 3600", "UNIX_TIMESTAMP(expires_at) + 60"} {
		withRecipe(s, `deadline = "`+deadline+`"`, "").says("check", 0)
	}
}
