package recipe_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

// connections are the ways in which a shop's DSN may differ.
var connections = []string{
	"parseTime=false", "multiStatements=true", "parseTime=true&loc=Asia%2FShanghai&interpolateParams=true&clientFoundRows=true",
	"sql_mode=%27ANSI_QUOTES,NO_BACKSLASH_ESCAPES%27", "sql_mode=%27ANSI,STRICT_ALL_TABLES%27",
}

// onEachConnection runs check in a transaction that is then undone.
func (r rig) onEachConnection(check func(pool, tx rig)) {
	for _, options := range connections {
		r.T.Log(options)
		pool := r.with(options)
		tx := pool.begin()
		check(pool, tx)
		tx.DB.Rollback()
	}
}

func literal(s string) string { return "_utf8mb4 X'" + hex.EncodeToString([]byte(s)) + "'" }

func TestAKeyNamesExactlyOneOrder(t *testing.T) {
	awkward := []string{`it's`, `a\`, `\'`, `"q"`, "`b`", "what?", "@keys", "@amount", "1) OR (1", "50%_", "a\nb", "订单-😀", "0"}
	for name, c := range map[string]struct {
		column string
		// closing and bystanders are stored. Neither they nor any other order may be reached by a stranger.
		closing, bystanders, strangers []string
	}{
		"integer":             {"BIGINT", []string{"8", "-3"}, []string{"7", "0", "10"}, []string{"007", "7abc", "7.0", " 7", "7 ", "+7", "1e1", "0x7", "-0", "abc", "７", "99999999999999999999999"}},
		"dense integers":      {"INT", []string{"1", "2", "3", "4", "5", "6", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18", "19", "20"}, []string{"7", "21"}, []string{"7.0", "07"}},
		"zerofill":            {"INT(6) ZEROFILL", []string{"8", "000009"}, []string{"7"}, []string{"000007.0", "-7"}},
		"decimal with places": {"DECIMAL(10,2)", []string{"8", "9.00", "10.5"}, []string{"7"}, []string{"07", "7.001", "7."}},
		"decimal zerofill":    {"DECIMAL(10,0) ZEROFILL", []string{"8", "0000000009"}, []string{"7"}, []string{"7.0"}},
		"padded text":         {"CHAR(8)", []string{"a", "b       "}, []string{"c"}, []string{"C", " c"}},
		"padded bytes":        {"BINARY(4)", []string{"a", "b\x00\x00\x00", "full"}, []string{"c"}, []string{"c ", "C", "fuller"}},
		"above 2^63":          {"BIGINT UNSIGNED", []string{"18446744073709551615", "9223372036854775809"}, []string{"18446744073709551614", "9223372036854775808"}, []string{"18446744073709551616", "-1"}},
		"decimal":             {"DECIMAL(30,0)", []string{"202701020000000000000000000001"}, []string{"202701020000000000000000000002"}, []string{"2.02701020000000000000000000002e29"}},
		"digits as text":      {"VARCHAR(32)", []string{"007", "202701020000000000001"}, []string{"7", "202701020000000000002"}, []string{"07"}},
		"ignoring case":       {"VARCHAR(32) COLLATE utf8mb4_general_ci", []string{"B2"}, []string{"A1", "é", "😀"}, []string{"a1", "A1 ", "b2", "e", "😁"}},
		"binary collation":    {"VARCHAR(32) COLLATE utf8mb4_bin", []string{"a1", "b "}, []string{"A1", "c "}, []string{"A1 ", "c", "b"}},
		"bytes":               {"VARBINARY(32)", append([]string{"a ", "a"}, awkward...), []string{"A"}, []string{"A "}},
		"awkward text":        {"VARCHAR(32) COLLATE utf8mb4_unicode_ci", awkward, []string{"1", "500x"}, nil},
		"latin1":              {"VARCHAR(32) CHARACTER SET latin1", []string{"é€", "a", `o'b`}, []string{"?", "??"}, []string{"😀", "订单"}},
		"utf8mb3":             {"VARCHAR(32) CHARACTER SET utf8mb3", []string{"订单", "a"}, []string{"?", "????"}, []string{"😀"}},
		"ascii":               {"CHAR(32) CHARACTER SET ascii", []string{"a", `o'b`}, []string{"?"}, []string{"é", "😀"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, strings.NewReplacer("orders (id BIGINT", "orders (id "+c.column, "order_id BIGINT", "order_id "+c.column).Replace(smallShop)+"DELETE FROM orders")
			for i, key := range slices.Concat(c.closing, c.bystanders) {
				note := map[bool]string{true: "'closing'", false: "NULL"}[i < len(c.closing)]
				r.run("INSERT INTO orders (id, note) VALUES (CONCAT(" + literal(key) + "), " + note + ")")
			}
			r.run("INSERT INTO items SELECT id, IF(note IS NULL, 2, 1), 1 FROM orders")
			closed := r.text("SELECT COUNT(note) FROM orders")
			r.onEachConnection(func(pool, tx rig) {
				bound := pool.Bind(stockRecipe + rawStep("log", "INSERT INTO log (order_id) VALUES (@key)"))
				o := tx.close(bound, slices.Concat(c.strangers, c.closing)...)
				if len(o.failures) > 0 || o.commits != 1 || slices.ContainsFunc(c.strangers, func(key string) bool { return o.statuses[key] != shop.Gone }) {
					t.Errorf("%d commits, statuses %v, failures %v", o.commits, o.statuses, o.failures)
				}
				tx.want("SELECT COUNT(*) FROM orders WHERE (status = 2) <> (note IS NOT NULL)", "0")
				tx.want(stock, "0, "+closed+", 0")
				tx.want("SELECT COUNT(*) FROM log JOIN orders o ON o.id = order_id AND o.status = 2", closed)
			})
		})
	}
}

func TestAnOrderKeyWithoutAUniqueIndex(t *testing.T) {
	for name, index := range map[string]string{"no index": "", "plain index": ", KEY (id)"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "CREATE TABLE orders (n INT PRIMARY KEY, id VARCHAR(9), status INT"+index+`);
				INSERT INTO orders VALUES (1, 'one', 0), (2, 'twice', 0), (3, 'twice', 1), (4, 'case', 0), (5, 'CASE', 0), (6, 'other', 0)`)
			r.begin().run("SELECT 1 FROM orders WHERE n = 6 FOR UPDATE")
			o := r.close(r.Bind(orderPart), "one", "twice", "case")
			wantError(t, o.failures["twice"], "matches more than one row")
			wantError(t, o.failures["case"], "matches more than one row")
			r.want("SELECT status FROM orders ORDER BY n", "2, 0, 1, 0, 0, 0")
		})
	}
}

func TestRowKeysOfEveryType(t *testing.T) {
	for name, c := range map[string]struct{ columns, key, index, first, second, bystander string }{
		"composite with a DATE": {"room INT, night DATE", "room, night", "PRIMARY KEY (room, night)", "1, '2027-01-02'", "1, '2027-01-03'", "2, '2027-01-02'"},
		"DATETIME":              {"slot DATETIME(3)", "slot", "PRIMARY KEY (slot)", "'2027-01-02 00:00:00'", "'2027-01-02 00:00:00.5'", "'2027-01-02 08:00:00'"},
		"binary":                {"id BINARY(4)", "id", "PRIMARY KEY (id)", "X'FF00275C'", "X'41000000'", "X'FF00275D'"},
		"above 2^63":            {"id BIGINT UNSIGNED", "id", "PRIMARY KEY (id)", "18446744073709551615", "18446744073709551613", "18446744073709551614"},
		"text and enum":         {"code VARCHAR(9), site ENUM('b', 'a')", "code, site", "UNIQUE KEY (site, code)", "'it''s 😀', 'a'", "'', 'b'", "'', 'a'"},
		"unindexed":             {"code VARCHAR(9)", "code", "KEY (stock)", "'007'", "'7'", "'07'"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, strings.NewReplacer("$columns", c.columns, "$index", c.index, "$1", c.first, "$2", c.second, "$3", c.bystander).Replace(smallShop+
				`CREATE TABLE places (n INT, $columns, stock INT, $index);
				CREATE TABLE bookings (order_id INT, $columns, quantity INT);
				INSERT INTO places VALUES (1, $1, 0), (2, $2, 0), (3, $3, 0);
				INSERT INTO bookings VALUES (1, $1, 1), (2, $1, 2), (2, $2, 5)`))
			text := orderPart + strings.Replace(rowStep("places", "SELECT * FROM bookings WHERE order_id IN @keys", "places", "$key", addStock),
				"'$key'", "['"+strings.ReplaceAll(c.key, ", ", "', '")+"']", 1)
			r.onEachConnection(func(pool, tx rig) {
				o := tx.close(pool.Bind(text), "1", "2")
				tx.want("SELECT stock FROM places ORDER BY n", "3, 5, 0")
				if len(o.failures) > 0 {
					t.Error(o.failures)
				}
			})
		})
	}
}

func TestARowKeyThatIsNotUniqueChangesEachOfItsRows(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO log (order_id) VALUES (1), (1), (2), (2), (3)")
	r.begin().run("SELECT 1 FROM log WHERE id = 4 FOR UPDATE")
	o := r.close(r.Bind(orderPart+rowStep("log", "SELECT id, id FROM orders WHERE id IN @keys", "log", "order_id", "note = 'void'")), "1", "2")
	wantError(t, o.failures["2"], "is locked by another transaction")
	r.want(logged, "1 void, 1 void, 2 NULL, 2 NULL, 3 NULL")
}

func TestARowKeyInAnotherLetterCaseFailsItsOrderAndIsNotSkipped(t *testing.T) {
	r := newRig(t, strings.NewReplacer("sku_id BIGINT", "sku_id VARCHAR(9)", "skus (id BIGINT", "skus (id VARCHAR(9)").Replace(smallShop)+
		"INSERT INTO skus (id, stock) VALUES ('RED', 0);\nINSERT INTO items VALUES (1, 'RED', 1), (2, 'red', 2)")
	wantError(t, r.close(r.Bind(stockRecipe+"missing = 'skip'"), "1", "2").failures["2"], "letter case")
	r.want(statuses, "2, 0, 0")
}

func TestSignsInTheRecipesStringsStayText(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 1)")
	text := orderPart + stockStep(lines+" AND '?' <> '@key'", addStock) +
		rawStep("log", "INSERT INTO log (order_id, note) VALUES (@key, 'it''s @keys? -- # ; /* \"(，' /* @nope ? */) # isn't SQL\n")
	r.onEachConnection(func(pool, tx rig) {
		tx.close(pool.Bind(text), "1")
		tx.want(logged, `1 it's @keys? -- # ; /* "(，`)
	})
}

func TestABackslashMeansWhatTheServerTakesItFor(t *testing.T) {
	r := newRig(t, smallShop)
	logging := func(note string) string {
		return orderPart + rawStep("log", "INSERT INTO log (order_id, note) VALUES (@key, "+note+")")
	}
	literally := r.with("sql_mode=NO_BACKSLASH_ESCAPES")
	r.closeAll(logging(`'it\'s @key \\'`), "1")
	literally.closeAll(logging(`'a\b\\'`), "2")
	r.want(logged, `1 it's @key \, 2 a\b\\`)
	parsed, err := recipe.Parse([]byte(logging(`'it\'s'`)))
	r.Must(err)
	_, err = parsed.Bind(t.Context(), literally.DB)
	wantError(t, err, `release "log": sql: sql_mode has NO_BACKSLASH_ESCAPES`)
}

func TestQuotedIdentifiers(t *testing.T) {
	r := newRig(t, "CREATE TABLE `order` (`key` INT PRIMARY KEY, `limit` INT, `group` INT);\nCREATE TABLE `库存 表` (`select` INT PRIMARY KEY, `set` INT);\n"+
		"INSERT INTO `order` VALUES (1, 0, 5), (2, 0, 5);\nINSERT INTO `库存 表` VALUES (5, 1)")
	text := "[order]\ntable = '" + r.text("SELECT DATABASE()") + ".`order`'\nkey = 'KEY'\nunpaid = '`limit` = 0'\nclose = '`limit` = 2'\n" +
		rowStep("stock", "SELECT o.key, o.group, o.limit + 1 FROM `order` o WHERE o.key IN @keys", "库存 表", "select", "`set` = `set` * 2 + @amount")
	tx := r.begin()
	tx.close(r.Bind(text), "1", "2")
	tx.want("SELECT `set` FROM `库存 表`", "7")
	tx.DB.Rollback()
	r.with("sql_mode=ANSI_QUOTES").closeAll(strings.ReplaceAll(text, "`", `"`), "1", "2")
	r.want("SELECT `set` FROM `库存 表`", "7")
}

func TestTwoKeysOfOneOrderCloseItOnce(t *testing.T) {
	r := newRig(t, strings.Replace(smallShop, "orders (id BIGINT", "orders (id INT(4) ZEROFILL", 1)+"INSERT INTO items VALUES (1, 1, 5)")
	o := r.closeAll(stockRecipe+rawStep("log", "INSERT INTO log (order_id) VALUES (@key)"), "0001", "1")
	if o.statuses["1"] != shop.Settled && o.statuses["0001"] != shop.Settled {
		t.Errorf("the statuses are %v", o.statuses)
	}
	r.want(stock, "0, 5, 0")
	r.want(logged, "1 NULL")
}

func TestRowKeysThatDifferOnlyInLetterCaseFailInABatchToo(t *testing.T) {
	r := newRig(t, smallShop+`CREATE TABLE bins (code VARCHAR(9) COLLATE utf8mb4_general_ci, stock INT, KEY (code));
		INSERT INTO bins VALUES ('ab', 0), ('AB', 0)`)
	step := rowStep("bins", "SELECT id, IF(id = 1, 'ab', 'AB'), id FROM orders WHERE id IN @keys", "bins", "code", addStock)
	o := r.close(r.Bind(orderPart+step), "1", "2")
	wantError(t, o.failures["1"], "letter case")
	wantError(t, o.failures["2"], "letter case")
	r.want("SELECT stock FROM bins", "0, 0")
}
