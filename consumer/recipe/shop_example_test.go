package recipe_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func stopOn(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A consumer makes these calls, and so may a shop's own code that wraps the recipe.
// For Close, see the example of shop.Batch.
func ExampleShop() {
	ctx := context.Background()
	db, _, drop, err := testservers.NewDatabase(ctx, testservers.UniqueName())
	stopOn(err)
	defer func() { stopOn(drop()) }()
	stopOn(db.Exec("CREATE TABLE orders (id BIGINT PRIMARY KEY, status INT, user_id INT, pay_by BIGINT, session VARCHAR(20))").Error)
	stopOn(db.Exec("INSERT INTO orders VALUES (1001, 0, 7, 1777638600, 'cs_1')").Error)
	parsed, err := recipe.Parse([]byte(`
[order]
table    = "orders"
key      = "id"
unpaid   = "status = 0"
paid     = "status = 1"
close    = "status = 2"
deadline = "pay_by"
event    = ["user_id"]
batch    = false

[trade]
reference = "session"`))
	stopOn(err)
	orders, err := parsed.Bind(ctx, db)
	stopOn(err)
	fmt.Printf("scope %q, action %q, tells paid %t, batch limit %d\n", orders.Scope(), orders.Action(), orders.TellsPaid(), orders.BatchLimit())

	stopOn(db.Transaction(func(tx *gorm.DB) error {
		keys := []string{"1001"}
		statuses, err := orders.Lock(ctx, tx, keys)
		fmt.Println(statuses["1001"] == shop.Unpaid, err)
		deadlines, err := orders.Deadlines(ctx, tx, keys)
		fmt.Println(deadlines["1001"].UTC(), err)
		fields, err := orders.Describe(ctx, tx, keys)
		stopOn(err)
		event, err := json.Marshal(fields["1001"])
		fmt.Println(string(event), err)
		trades, err := orders.Trades(ctx, tx, keys)
		fmt.Println(trades["1001"].Reference, err)
		return nil
	}))
	// Output:
	// scope "", action "", tells paid true, batch limit 1
	// true <nil>
	// 2026-05-01 12:30:00 +0000 UTC <nil>
	// {"user_id":7} <nil>
	// cs_1 <nil>
}
