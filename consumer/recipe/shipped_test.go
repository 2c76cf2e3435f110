package recipe_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const shippedRecipes = "../../deploy/recipes"

const parked = "SELECT order_key FROM ordertimeout_timers WHERE state = 'parked'"

// afterClosing has, for each shipped recipe, what its fixture in testdata must come to.
var afterClosing = map[string]map[string]string{
	"mall": {
		"SELECT status FROM oms_order":                          "4, 4, 4, 1, 0, 0",
		"SELECT stock, lock_stock FROM pms_sku_stock":           "50 5, -4 0, 9 0",
		"SELECT use_status FROM sms_coupon_history ORDER BY id": "0, 0, 1, 1",
		"SELECT integration FROM ums_member":                    "150, 10",
	},
	"litemall": {
		"SELECT order_status, end_time IS NULL, update_time IS NULL FROM litemall_order": "103 0 0, 103 0 0, 201 1 1, 101 1 1, 101 1 1",
		"SELECT SECOND(update_time) FROM litemall_order WHERE id = 1":                    "1",
		"SELECT number FROM litemall_goods_product":                                      "15, -2",
		"SELECT status FROM litemall_coupon_user":                                        "0, 1, 1, 2",
	},
	"ruoyi-vue-pro": {
		"SELECT status FROM trade_order":                                 "40, 40, 40, 40, 0, 10, 0, 0",
		"SELECT stock, sales_count FROM product_sku":                     "3 7, 3 0",
		"SELECT stock, sales_count FROM product_spu":                     "6 7",
		"SELECT stock FROM promotion_seckill_product":                    "3, 0",
		"SELECT stock FROM promotion_seckill_activity":                   "3",
		"SELECT stock FROM promotion_bargain_activity":                   "1",
		"SELECT stock FROM promotion_point_product":                      "4",
		"SELECT stock FROM promotion_point_activity":                     "4",
		"SELECT status FROM promotion_coupon":                            "1, 3, 2",
		"SELECT point FROM member_user":                                  "60, 7",
		"SELECT point, total_point FROM member_point_record ORDER BY id": "30 30, 30 60",
		"SELECT order_id, tenant_id FROM trade_order_log ORDER BY 1":     "1 1, 2 1, 3 2, 4 2",
		parked: "5",
	},
	"text-statuses": {
		"SELECT state, version FROM orders ORDER BY id":              "expired 2, expired 2, new 1, paying 1, new 1",
		"SELECT reserved, version FROM inventory ORDER BY warehouse": "1.000 1, 2.000 3",
		parked: "SO-3",
	},
	"json-lines": {
		"SELECT is_del FROM store_order":         "1, 1, 0, 0, 0, 0",
		"SELECT stock, sales FROM store_product": "5 0",
		parked:                                   "6",
	},
	"stock-at-payment": {"SELECT id FROM orders WHERE cancelled_at IS NOT NULL": "1"},
}

func TestEachShippedRecipeClosesItsShopsOrders(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(shippedRecipes, "*.toml"))
	if len(paths) != len(afterClosing) {
		t.Fatalf("%d recipes are shipped and %d are tested", len(paths), len(afterClosing))
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".toml")
		t.Run(name, func(t *testing.T) {
			fixture, err := os.ReadFile(filepath.Join("testdata", name+".sql"))
			if err != nil {
				t.Fatal(err)
			}
			r := newRig(t, string(fixture))
			loaded, err := recipe.Load(path)
			r.Must(err)
			bound, err := loaded.Bind(t.Context(), r.DB)
			r.Must(err)
			if bound.BatchLimit() != 0 {
				t.Error("the recipe closes one order at a time")
			}
			// Every order that has a deadline gets a timer, paid or not.
			order := loaded.Order
			r.Must(consumer.Migrate(t.Context(), r.DB))
			r.run("INSERT INTO ordertimeout_timers (order_key, deadline) SELECT " + order.Key + ", TIMESTAMP'1970-01-01 00:00:00' + INTERVAL (" + order.Deadline +
				") SECOND FROM " + order.Table + " WHERE (" + order.Deadline + ") IS NOT NULL")
			r.UseBroker(time.Minute).Start(consumer.Config{Shop: bound, MaxAttempts: 1})
			testservers.Eventually(t, "the overdue orders to be dealt with", func() bool {
				return r.Count("SELECT COUNT(*) FROM ordertimeout_timers WHERE state = 'waiting' AND deadline < UTC_TIMESTAMP() AND cause NOT LIKE '%hold'") == 0
			})
			r.want(parked, afterClosing[name][parked])
			for query, want := range afterClosing[name] {
				r.want(query, want)
			}
		})
	}
}
