package cli_test

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func recipeFor(s *shoptest.Shop, table string) adopter {
	text := "[order]\ntable = \"" + table + "\"\nkey = \"id\"\nunpaid = \"status = 0\"\nclose = \"status = 2\"\n"
	return adopter{Shop: s, settings: []string{"RECIPE=" + shoptest.WriteFile(s.T, text)}}
}

func TestASecondOrderTableIsRefusedUntilTheScopeIsMoved(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Exec("CREATE TABLE top_ups LIKE orders")
	first := s.Serve(recipeFor(s, "orders").settings...)
	s.Serve(recipeFor(s, " `orders` ").settings...).Stop()

	topUps := recipeFor(s, "top_ups")
	for _, command := range []string{"run", "adopt", "audit"} {
		topUps.says(command, 1, "are for orders (id), but this recipe is for top_ups (id)", "move-scope")
	}
	topUps.says("move-scope --yes", 1, "stop it first")
	first.Stop()

	s.Checkout([]string{"1"}, producer.After(timers.MinDelay))
	s.Exec("RENAME TABLE orders TO sales")
	sales := recipeFor(s, "sales")
	sales.says("move-scope", attention, "was not moved")
	sales.says("move-scope --yes", 0, "now belongs to sales (id)")
	sales.says("move-scope", 0, "Nothing was changed")
	s.Serve(sales.settings...)
	s.Await(timers.Closed, "1")
}

func TestARecipeWithoutATableCannotShareAScopeWithOne(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	withTable := recipeFor(s, "orders")
	s.Serve(withTable.settings...).Stop()

	byURL := adopter{Shop: s, settings: []string{"RECIPE=" + shoptest.WriteFile(t, "[order]\nclose_url = \"http://127.0.0.1:1/expire\"\n")}}
	byURL.says("check", attention, "WEBHOOK_SECRET: it is not set")
	byURL.settings = append(byURL.settings, "WEBHOOK_SECRET=whsec_"+rand.Text()[:24]+rand.Text()[:24])
	const refusal = "are for orders (id), but this recipe is for orders outside this database"
	byURL.says("check", attention, refusal)
	byURL.says("run", 1, refusal)
	byURL.says("move-scope --yes", 0, "now belongs to orders outside this database")
	s.Serve(byURL.settings...).Stop()
	withTable.says("run", 1, "are for orders outside this database, but this recipe is for orders (id)")
}

func TestANewScopeNameDoesNotDiscoverTheOrdersOfTheOld(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	const deadline = `deadline = "UNIX_TIMESTAMP(created_at)"`
	before := withRecipe(s, deadline, "")
	s.Serve(before.settings...).Stop()
	// The buyer has been given more time than order.deadline says.
	s.Checkout([]string{"1"}, producer.After(time.Hour))

	renamed := withRecipe(s, deadline+"\nscope = \"shop\"", "", "DISCOVER=true")
	const refusal = `the scope "" has open timers for orders (id) and no consumer`
	renamed.says("adopt --yes", 1, refusal)
	renamed.says("run", 1, refusal)

	s.Serve(before.settings...)
	s.Serve(renamed.settings...)
}

func TestACommandIsNotTakenForAnotherScope(t *testing.T) {
	t.Parallel()
	a := withRecipe(shoptest.New(t), `scope = "gifts"`, "")
	a.says("schedule 1", 0)
	a.says("cancel 1 --scope=", 1, `the recipe serves "gifts"`)
}

func TestACommandWithoutARecipeSaysWhenOnlyOtherScopesAreServed(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Serve(withRecipe(s, `scope = "shop"`, "").settings...)
	onlyTheDSN := adopter{Shop: s, settings: []string{"RECIPE="}}
	const served = `have a consumer: "shop"`
	onlyTheDSN.says("pause", attention, served)
	onlyTheDSN.says("pause --scope shpo", attention, served)
	onlyTheDSN.says("refunds", 0, served)
	onlyTheDSN.says("pause --scope shop", 0)
}

func TestAPrintedCommandNamesItsScope(t *testing.T) {
	t.Parallel()
	a := withRecipe(shoptest.New(t), `scope = "gifts"`+"\n"+`deadline = "UNIX_TIMESTAMP(created_at) - 3600"`, "")
	a.Place("1", "2")
	a.Exec("INSERT INTO ordertimeout_timers (scope, order_key, deadline) VALUES ('gifts', '1', UTC_TIMESTAMP(3) - INTERVAL 1 HOUR)")
	a.Serve(a.settings...)
	testservers.Eventually(t, "the timer to be parked", func() bool {
		return a.Count("SELECT COUNT(*) FROM ordertimeout_timers WHERE state = 'parked'") == 1
	})
	a.says("pause", 0, "ordertimeout --scope=gifts resume")
	a.says("status", 0, "ordertimeout --scope=gifts retry --born-overdue", "ordertimeout --scope=gifts resume")
	a.says("audit", attention, "ordertimeout --scope=gifts adopt")
	a.says("--scope=gifts retry --born-overdue", 0, "retried: 1")
}

func TestTimersInAScopeThatNobodyServesAreReported(t *testing.T) {
	t.Parallel()
	a := withRecipe(shoptest.New(t), `scope = "shop"`, "")
	a.Exec("INSERT INTO ordertimeout_timers (order_key, deadline) VALUES ('1', UTC_TIMESTAMP(3))")
	service := a.Serve(a.settings...)
	const warning = "no consumer serves the scope"
	testservers.Eventually(t, "the warning", func() bool { return strings.Contains(service.Log(), warning) })
	a.says("audit", attention, warning, "1 of them overdue")
}
