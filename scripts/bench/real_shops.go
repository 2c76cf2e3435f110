package main

import (
	"embed"
	"regexp"
	"strconv"
	"strings"

	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
)

// Each file moves the sample shop's backlog into a real shop's tables. It leaves views under the
// sample's names, so that one watcher and one check of the books serve every shop.
//
//go:embed shops/*.sql
var shopFiles embed.FS

// placedOrders gives the backlog what real shops have too: 10,000 members, and points on every fifth order.
// No member has two coupons of one kind.
const placedOrders = `CREATE TABLE placed (PRIMARY KEY (id))
	SELECT *, 1 + serial * 7919 % 10000 AS member, 1 + serial DIV 10000 AS coupon_kind, IF(serial % 5 = 0, 10, 0) AS points
	FROM (SELECT id, status, coupon_id, ROW_NUMBER() OVER (ORDER BY id) AS serial FROM orders) numbered`

// owedPoints is what each member should have got back.
const owedPoints = "(SELECT member, SUM(IF(o.status = 2, points, 0)) AS owed FROM placed JOIN orders o USING (id) GROUP BY member) p"

var (
	mall = &trait{
		schema:     realSchema("mall"),
		recipeFile: "mall.toml",
		keyPrefix:  "202701040",
		close:      usual.CloseMall,
		wrong:      "SELECT COUNT(*) FROM " + owedPoints + " JOIN ums_member m ON m.id = member WHERE m.integration <> owed",
	}
	litemall = &trait{
		schema:     realSchema("litemall"),
		recipeFile: "litemall.toml",
		keyPrefix:  "20270",
		close:      usual.CloseLitemall,
		wrong:      "SELECT COUNT(*) FROM litemall_order WHERE (order_status = 103) <> (end_time IS NOT NULL)",
	}
	ruoyi = &trait{
		schema:     realSchema("ruoyi-vue-pro"),
		recipeFile: "ruoyi-vue-pro.toml",
		close:      usual.CloseRuoyi,
		wrong: `SELECT (SELECT COUNT(*) FROM ` + owedPoints + ` JOIN member_user m ON m.id = member WHERE m.point <> owed)
			+ (SELECT COUNT(*) FROM product_spu p WHERE (stock, sales_count) <> (SELECT SUM(stock), SUM(sales_count) FROM product_sku WHERE spu_id = p.id))
			+ (SELECT COUNT(*) FROM product_sku WHERE stock + sales_count <> 1000000)
			+ (SELECT ABS(COUNT(DISTINCT user_id, total_point) - (SELECT COUNT(*) FROM trade_order WHERE status = 40 AND use_point > 0)) FROM member_point_record)
			+ (SELECT ABS(3 * COUNT(*) - (SELECT stock FROM promotion_seckill_activity)) + ABS(3 * COUNT(*) - (SELECT SUM(stock) FROM promotion_seckill_product))
				FROM trade_order WHERE status = 40 AND type = 1)`,
	}
)

const ruoyiCommonColumns = `id BIGINT AUTO_INCREMENT PRIMARY KEY, tenant_id BIGINT NOT NULL DEFAULT 1, deleted BIT(1) NOT NULL DEFAULT 0,
	creator VARCHAR(64) DEFAULT '', create_time DATETIME NOT NULL DEFAULT NOW(),
	updater VARCHAR(64) DEFAULT '', update_time DATETIME NOT NULL DEFAULT NOW() ON UPDATE NOW()`

var filler = regexp.MustCompile(`\{\d+ bytes\}`)

// realSchema returns the statements of a file, with text of that length for each "{9 bytes}".
func realSchema(name string) []string {
	file, err := shopFiles.ReadFile("shops/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	script := filler.ReplaceAllStringFunc(string(file), func(mark string) string {
		length, _ := strconv.Atoi(strings.Trim(mark, "{ bytes}")) // The pattern allows only digits.
		return strings.Repeat("x", length)
	})
	script = strings.ReplaceAll(script, "{common}", ruoyiCommonColumns)
	return append([]string{placedOrders}, strings.Split(strings.TrimSpace(script), ";\n")...)
}
