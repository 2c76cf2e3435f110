package recipe_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"gorm.io/gorm"
	"pgregory.net/rapid"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
)

// closePlainly closes one order as the format's reference words it. It shares no code with the engine.
func closePlainly(r rig, release steps, key string) {
	_ = r.DB.Transaction(func(tx *gorm.DB) error {
		r := r.on(tx)
		if r.text("SELECT status FROM orders WHERE id = "+key) != "0" {
			return nil
		}
		forOrder := strings.NewReplacer("(@keys)", "("+key+")", "@keys", "("+key+")", "@key", key)
		held := make([]map[string]int, len(release))
		for i, step := range release {
			held[i] = map[string]int{}
			if step.SQL != "" {
				continue
			}
			for _, line := range r.rows(forOrder.Replace(step.Select)) {
				amount, err := strconv.Atoi(append(line, "0")[2])
				if line[1] == "NULL" {
					continue
				} else if err != nil {
					return err
				}
				held[i][line[1]] += amount
			}
			for row := range held[i] {
				if r.text("SELECT 1 FROM "+step.Table+" WHERE "+step.Key[0]+" = "+row) == "" && step.Missing != "skip" {
					return gorm.ErrRecordNotFound
				}
			}
		}
		r.run("UPDATE orders SET status = 2 WHERE id = " + key)
		for i, step := range release {
			if err := releasePlainly(r, step, forOrder.Replace(step.SQL), held[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func releasePlainly(r rig, step recipe.Step, statement string, held map[string]int) error {
	if statement != "" {
		return r.DB.Exec(statement).Error
	}
	for row, amount := range held {
		where := " WHERE " + step.Key[0] + " = " + row
		withAmount := strings.NewReplacer("@amount", fmt.Sprintf("(%d)", amount))
		if step.Require != "" && r.text("SELECT "+withAmount.Replace(step.Require)+" FROM "+step.Table+where) != "1" {
			return gorm.ErrInvalidData
		}
		if err := r.DB.Exec("UPDATE " + step.Table + " SET " + withAmount.Replace(step.Set) + where).Error; err != nil {
			return err
		}
	}
	return nil
}

// stateAfter returns the tables as work leaves them, and undoes it.
func stateAfter(r rig, data string, work func(rig)) string {
	tx := r.begin()
	defer tx.DB.Rollback()
	tx.run(data)
	work(tx)
	var state strings.Builder
	for _, query := range busyShopState {
		fmt.Fprintf(&state, "%s: %s\n", query, tx.text(query))
	}
	return state.String()
}

// inSomeOrder reports whether holds is true of any order of the keys. It tries the given one first.
func inSomeOrder(placed, rest []string, holds func([]string) bool) bool {
	for i, key := range rest {
		if inSomeOrder(append(slices.Clone(placed), key), slices.Concat(rest[:i], rest[i+1:]), holds) {
			return true
		}
	}
	return len(rest) == 0 && holds(placed)
}

func busyRecipe(release steps) *recipe.Recipe {
	return &recipe.Recipe{Order: recipe.Order{Table: "orders", Key: "id", Unpaid: "status = 0", Close: "status = 2"}, Release: release}
}

// breadthOf reads what `check` would say about the recipe.
func breadthOf(r rig, release steps) breadth {
	text, err := toml.Marshal(busyRecipe(release))
	r.Must(err)
	notes := fmt.Sprint(sqlshop.Review(r.T.Context(), r.DB, shoptest.WriteFile(r.T, string(text))).Notes)
	switch {
	case regexp.MustCompile("no telling|may depend on|may change the status").MatchString(notes):
		return singly
	case strings.Contains(notes, "order by order"):
		return sideBySide
	default:
		return whole
	}
}

// compare closes orders in a batch, and describes the difference if no way of closing them one by one gives the same.
func compare(r rig, release steps, data string, keys []string) (o *outcome, difference string) {
	bound, err := busyRecipe(release).Bind(r.T.Context(), r.DB)
	r.Must(err)
	batched := stateAfter(r, data, func(tx rig) { o = tx.close(bound, keys...) })
	plainly := func(sequence []string) string {
		return stateAfter(r, data, func(tx rig) {
			for _, key := range sequence {
				closePlainly(tx, release, key)
			}
		})
	}
	if inSomeOrder(nil, o.sequence, func(sequence []string) bool { return plainly(sequence) == batched }) {
		return o, ""
	}
	return o, fmt.Sprintf("%+v\n%s\nbatched (failures %v):\n%s\none by one:\n%s", release, data, o.failures, batched, plainly(o.sequence))
}

func TestEachHabitIsBatchedAsFarAsIsSafe(t *testing.T) {
	r := newRig(t, busyShop)
	const sharingAll = `INSERT INTO orders (id, status, member_id, coupon_id, parent_id, points) VALUES (1, 0, 1, 1, NULL, 1), (2, 0, 1, 1, 1, 2), (3, 0, 1, 1, 1, 3);
		INSERT INTO items (order_id, sku_id, quantity) VALUES (1, 1, 2), (1, 1, 1), (2, 1, 4), (2, 2, 1), (3, 1, 5);
		INSERT INTO skus (id, product_id, quantity, locked, sold) VALUES (1, 1, 1, 12, 4), (2, 1, 0, 1, 0);
		INSERT INTO products (id) VALUES (1);
		INSERT INTO members VALUES (1, 10);
		INSERT INTO coupons VALUES (1, 1, 1, 5, 1), (2, 1, 1, 5, 2)`
	pipelined := r.with("multiStatements=true")
	for _, habit := range habits {
		if got := breadthOf(r, habit.steps); got != habit.breadth {
			t.Errorf("%s: runs %s, want %s", habit.name, got, habit.breadth)
		}
		for _, pool := range []rig{r, pipelined} {
			o, difference := compare(pool, habit.steps, sharingAll, shoptest.Keys(1, 3))
			if o.commits != 1 || difference != "" {
				t.Errorf("%s: %d transactions closed orders; failures %v\n%s", habit.name, o.commits, o.failures, difference)
			}
		}
	}
}

func drawData(t *rapid.T, orders int) string {
	number := func(least, most int) string { return strconv.Itoa(rapid.IntRange(least, most).Draw(t, "")) }
	oneOf := func(values string) string { return rapid.SampledFrom(strings.Fields(values)).Draw(t, "") }
	insert := func(into string, rows int, cells func(id string) []string) string {
		values := make([]string, rows)
		for i := range values {
			values[i] = "(" + strings.Join(cells(strconv.Itoa(i+1)), ", ") + ")"
		}
		return "INSERT INTO " + into + " VALUES " + strings.Join(values, ", ") + ";\n"
	}
	return insert("orders (id, status, member_id, coupon_id, parent_id, points)", orders, func(id string) []string {
		return []string{id, oneOf("0 0 0 0 0 1"), number(1, 2), oneOf("1 2 1 NULL 3 9"), oneOf("NULL 1 2"), oneOf("1 2 3 0 5 NULL")}
	}) + insert("items (order_id, sku_id, quantity)", 2*orders, func(string) []string {
		return []string{number(1, orders), oneOf("1 2 3 1 2 3 1 2 3 NULL 9"), oneOf("1 2 3 4 1 2 3 4 0 -2 NULL")}
	}) + insert("skus (id, product_id, quantity, locked, sold)", 3, func(id string) []string {
		return []string{id, number(1, 2), number(-2, 8), oneOf("5 3 8 20 0 -1"), number(0, 6)}
	}) + insert("coupons", 3, func(id string) []string {
		return []string{id, number(1, 2), oneOf("1 1 0"), number(0, 5), number(1, orders)}
	}) + insert("members", 2, func(id string) []string { return []string{id, oneOf("0 7 NULL")} }) +
		"INSERT INTO products (id) VALUES (1), (2)"
}

func TestABatchClosesAsItsOrdersWouldOneByOne(t *testing.T) {
	// -rapid.seed=N and -rapid.checks=N explore further.
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	r := newRig(t, busyShop)
	pools := []rig{r.with("multiStatements=true"), r}
	rapid.Check(t, func(t *rapid.T) {
		var release steps
		for range rapid.IntRange(1, 3).Draw(t, "habits") {
			// Single bits, because rapid's numbers favour the first few habits.
			pick := 0
			for range 10 {
				pick *= 2
				if rapid.Bool().Draw(t, "") {
					pick++
				}
			}
			release = append(release, habits[pick%len(habits)].steps...)
		}
		orders := rapid.IntRange(2, 4).Draw(t, "orders")
		pool := pools[rapid.IntRange(0, 1).Draw(t, "pool")]
		if _, difference := compare(pool, release, drawData(t, orders), shoptest.Keys(1, orders)); difference != "" {
			t.Fatal(difference)
		}
	})
}
