package recipe_test

import "github.com/ordertimeout/ordertimeout/consumer/recipe"

const busyShop = `CREATE TABLE orders (id INT PRIMARY KEY, status INT, member_id INT, coupon_id INT, parent_id INT, points INT);
	CREATE TABLE items (order_id INT, sku_id INT, quantity INT, state INT DEFAULT 0, KEY (order_id));
	CREATE TABLE skus (id INT PRIMARY KEY, product_id INT, quantity INT, locked INT, sold INT UNSIGNED, version INT DEFAULT 0, flag INT DEFAULT 0,
		free INT AS (quantity - locked) VIRTUAL);
	CREATE TABLE products (id INT PRIMARY KEY, total INT DEFAULT 0);
	CREATE TABLE members (id INT PRIMARY KEY, balance INT NULL);
	CREATE TABLE coupons (id INT PRIMARY KEY, member_id INT, used INT, uses INT, order_id INT, KEY (order_id));
	CREATE TABLE ledger (id INT AUTO_INCREMENT PRIMARY KEY, kind INT, order_id INT, member_id INT, total INT);
	CREATE TABLE tally (id INT PRIMARY KEY, n INT);
	CREATE VIEW sku_view AS SELECT id, locked AS held FROM skus;
	CREATE VIEW sku_id AS SELECT 1;
	CREATE FUNCTION quantity() RETURNS INT DETERMINISTIC RETURN 1;
	CREATE TABLE wallets (id INT PRIMARY KEY, balance INT);
	CREATE TRIGGER audit AFTER UPDATE ON wallets FOR EACH ROW INSERT INTO ledger (kind, order_id, member_id, total) VALUES (10, 0, NEW.id, NEW.balance);
	INSERT INTO wallets VALUES (1, 0), (2, 0);
	CREATE PROCEDURE note_stock(k INT) BEGIN SELECT 'chatter'; INSERT INTO ledger (kind, order_id, member_id, total) SELECT 11, k, 0, SUM(quantity) FROM skus; END;
	CREATE PROCEDURE empty_children(k INT) UPDATE items SET quantity = 0 WHERE order_id IN (SELECT id FROM orders WHERE parent_id = k);
	CREATE PROCEDURE note_lines(k INT) BEGIN IF k > 0 THEN INSERT INTO ledger (kind, order_id, member_id, total) SELECT 15, k, 0, SUM(quantity) FROM items WHERE order_id = k; END IF; END;
	CREATE PROCEDURE note_all(k INT) BEGIN CALL note_lines(k); CALL note_stock(k); END;
	CREATE PROCEDURE remember(k INT) SET @last = k;
	CREATE FUNCTION stock_of(sku INT) RETURNS INT READS SQL DATA RETURN (SELECT quantity FROM skus WHERE id = sku);
	CREATE TABLE receipts (order_id INT);
	CREATE TRIGGER stamp AFTER INSERT ON receipts FOR EACH ROW INSERT INTO ledger (kind, order_id, member_id, total) SELECT 16, NEW.order_id, 0, SUM(quantity) FROM skus;
	CREATE TABLE cards (id INT PRIMARY KEY, points INT, level INT);
	CREATE TRIGGER promote BEFORE UPDATE ON cards FOR EACH ROW SET NEW.level = NEW.points DIV 2;
	INSERT INTO cards VALUES (1, 0, 0), (2, 0, 0);
	CREATE TABLE baskets (id INT PRIMARY KEY);
	CREATE TABLE gifts (basket_id INT, FOREIGN KEY (basket_id) REFERENCES baskets (id) ON DELETE CASCADE);
	INSERT INTO baskets VALUES (1), (2), (3), (4);
	INSERT INTO gifts SELECT id FROM baskets;
	CREATE TABLE purses (id INT PRIMARY KEY, cash INT DEFAULT 0, bonus INT DEFAULT 0);
	CREATE TRIGGER statement AFTER UPDATE ON purses FOR EACH ROW INSERT INTO ledger (kind, order_id, member_id, total) VALUES (30, NEW.cash, NEW.id, NEW.bonus);
	INSERT INTO purses (id) VALUES (1), (2);
	CREATE TABLE seats (id INT PRIMARY KEY, taken INT, price INT DEFAULT 0, UNIQUE (id, taken));
	CREATE TABLE guests (seat_id INT, seated INT, FOREIGN KEY (seat_id, seated) REFERENCES seats (id, taken) ON UPDATE CASCADE);
	INSERT INTO seats (id, taken) SELECT id, 1 FROM baskets;
	INSERT INTO guests SELECT id, 1 FROM seats;
	CREATE TABLE bins (id INT PRIMARY KEY, code INT UNIQUE, a INT DEFAULT 0, b INT DEFAULT 0, rough DOUBLE(10, 1) DEFAULT 0);
	INSERT INTO bins (id, code) VALUES (1, 7);
	CREATE TABLE notes (order_id INT PRIMARY KEY, status INT);
	INSERT INTO notes SELECT id, 0 FROM baskets;
	CREATE TABLE parts (product_id INT, sku_id INT);
	INSERT INTO parts VALUES (1, 1), (1, 2);
	CREATE PROCEDURE pay_children(k INT) UPDATE orders SET status = 1 WHERE parent_id = k AND status = 0;
	`

var busyShopState = []string{
	"SELECT * FROM orders", "SELECT * FROM items ORDER BY 1, 2, 3", "SELECT * FROM skus", "SELECT * FROM products", "SELECT * FROM members",
	"SELECT * FROM coupons ORDER BY id", "SELECT kind, order_id, member_id, total FROM ledger ORDER BY 1, 2, 3, 4", "SELECT * FROM tally", "SELECT * FROM wallets",
	"SELECT * FROM cards", "SELECT * FROM receipts ORDER BY 1", "SELECT * FROM gifts ORDER BY 1",
	"SELECT * FROM purses", "SELECT * FROM seats ORDER BY 1", "SELECT * FROM guests ORDER BY 1", "SELECT * FROM bins", "SELECT * FROM notes",
}

// breadth is how a recipe closes a batch.
type breadth string

const (
	whole      breadth = "every step for the whole batch"
	sideBySide breadth = "order by order, side by side where they share no row"
	singly     breadth = "strictly order by order"
)

func onSKUs(set, require string) recipe.Step {
	return recipe.Step{Select: lines, Table: "skus", Key: recipe.Names{"id"}, Set: set, Require: require}
}

func on(table, query, set, require string) recipe.Step {
	return recipe.Step{Select: query, Table: table, Key: recipe.Names{"id"}, Set: set, Require: require}
}

func raw(statement string) recipe.Step { return recipe.Step{SQL: statement} }

const (
	couponOf   = "SELECT id, coupon_id FROM orders WHERE id IN @keys"
	intoLedger = "INSERT INTO ledger (kind, order_id, member_id, total) "
)

var (
	restock = onSKUs("quantity = quantity + @amount", "")
	refund  = on("members", "SELECT id, member_id, points FROM orders WHERE id IN @keys", "balance = IFNULL(balance, 0) + @amount", "")
)

var markLines = raw("UPDATE items SET state = 1 WHERE order_id = @key")

// countUnmarked logs how many of the lines that meet a condition are not yet marked.
func countUnmarked(joins, condition string) steps {
	return steps{markLines, raw(intoLedger + "SELECT 25, @key, 0, COUNT(*) FROM items i " + joins + " WHERE i.state = 0 AND " + condition)}
}

type steps = []recipe.Step

// habits are things that shops do in a close. The property test also mixes them.
var habits = []struct {
	name    string
	breadth breadth
	steps   steps
}{
	{"sum", whole, steps{restock}},
	{"sum with a version", whole, steps{onSKUs("quantity = @amount + quantity, version = version + 1", "")}},
	{"sum in parentheses", whole, steps{onSKUs("quantity = (quantity + @amount), version = (version + 1)", "(quantity + @amount <= 40)")}},
	{"floor", whole, steps{onSKUs("locked = GREATEST(locked - @amount, 0)", "")}},
	{"floor on an unsigned column", whole, steps{onSKUs("sold = GREATEST(CAST(sold AS SIGNED) - @amount, 0)", "")}},
	{"floor with IF", whole, steps{onSKUs("locked = IF(locked > @amount, locked - @amount, 0)", "")}},
	{"floor with LEAST", whole, steps{onSKUs("locked = locked - LEAST(locked, @amount)", "")}},
	{"ceiling", whole, steps{onSKUs("quantity = LEAST(quantity + @amount, 9)", "")}},
	{"flag from the new stock", whole, steps{onSKUs("quantity = quantity + @amount, flag = quantity > 6", "")}},
	{"flag from the old stock", sideBySide, steps{onSKUs("flag = quantity > 6, quantity = quantity + @amount", "")}},
	{"last amount", sideBySide, steps{onSKUs("flag = @amount", "")}},
	{"not a sum", sideBySide, steps{onSKUs("quantity = quantity * 2 + @amount", "")}},
	{"lower bound", whole, steps{onSKUs("locked = locked - @amount", "locked >= @amount")}},
	{"upper bound", whole, steps{onSKUs("quantity = quantity + @amount", "quantity + @amount <= 40 AND product_id > 0")}},
	{"require that is no bound", sideBySide, steps{onSKUs("locked = locked - @amount", "locked > 0")}},
	{"require on a generated column", sideBySide, steps{onSKUs("quantity = quantity + @amount", "free < 4")}},
	{"two steps that stamp one row", sideBySide, steps{onSKUs("quantity = quantity + @amount, flag = 7", ""), onSKUs("locked = locked - @amount, flag = 7", "")}},
	{"two steps in which order counts", sideBySide, steps{onSKUs("locked = locked + @amount", ""), onSKUs("locked = GREATEST(locked - @amount, 0)", "")}},
	{"no amount", whole, steps{on("coupons", couponOf, "used = 0", "")}},
	{"no amount, counter", whole, steps{on("coupons", couponOf, "uses = uses - 1", "")}},
	{"no amount, floored counter", whole, steps{on("coupons", couponOf, "uses = GREATEST(uses - 2, 0)", "")}},
	{"no amount, require", sideBySide, steps{on("coupons", couponOf, "used = 0", "used = 1")}},
	{"no amount, toggle", sideBySide, steps{on("coupons", couponOf, "used = 1 - used", "")}},
	{"set that moves its rows", sideBySide, steps{{
		Select: "SELECT id, id, points FROM orders WHERE id IN @keys", Table: "coupons", Key: recipe.Names{"order_id"},
		Set: "order_id = NULL, uses = uses + @amount", Missing: "skip",
	}}},
	{"select that picks a used coupon", sideBySide, steps{on("coupons",
		"SELECT o.id, MIN(c.id) FROM orders o JOIN coupons c ON c.member_id = o.member_id AND c.used = 1 WHERE o.id IN @keys GROUP BY o.id", "used = 0", "")}},
	{"select that reads the stock", sideBySide, steps{on("skus",
		"SELECT i.order_id, s.id, LEAST(i.quantity, s.locked) FROM items i JOIN skus s ON s.id = i.sku_id WHERE i.order_id IN @keys", "locked = locked - @amount", "")}},
	{"select with a column of the same name", whole, steps{on("skus",
		"SELECT i.order_id, s.id, i.quantity FROM items i JOIN skus AS s ON s.id = i.sku_id WHERE i.order_id IN (@keys)", "quantity = quantity + @amount", "")}},
	{"select that reads through a view", singly, steps{on("skus",
		"SELECT i.order_id, v.id, LEAST(i.quantity, v.held) FROM items i JOIN sku_view v ON v.id = i.sku_id WHERE i.order_id IN @keys", "locked = locked - @amount", "")}},
	{"select that sums sibling SKUs", singly, steps{restock, on("members",
		"SELECT o.id, o.member_id, SUM(s.quantity) FROM orders o JOIN skus s ON s.product_id = o.member_id WHERE o.id IN @keys GROUP BY o.id", "balance = balance + @amount", "")}},
	{"select that groups without the order", whole, steps{on("skus",
		"SELECT MIN(order_id), sku_id, MAX(quantity) FROM items WHERE order_id IN @keys GROUP BY sku_id", "quantity = quantity + @amount", "")}},
	{"select with UNION ALL", whole, steps{on("skus", lines+" UNION ALL SELECT id, 1, 1 FROM orders WHERE id IN @keys", "quantity = quantity + @amount", "")}},
	{"coupon back when the last split order closes", singly, steps{on("coupons",
		"SELECT o.id, o.coupon_id FROM orders o WHERE o.id IN @keys AND NOT EXISTS (SELECT 1 FROM orders x WHERE x.coupon_id = o.coupon_id AND x.id <> o.id AND x.status = 0)",
		"used = 0", "")}},
	{"product total from its SKUs", singly, steps{restock, on("products",
		"SELECT i.order_id, s.product_id FROM items i JOIN skus s ON s.id = i.sku_id WHERE i.order_id IN @keys",
		"total = (SELECT SUM(quantity) FROM skus WHERE product_id = products.id)", "")}},
	{"log", whole, steps{raw(intoLedger + "SELECT 1, id, member_id, status FROM orders WHERE id IN @keys")}},
	{"log that names the SKU", whole, steps{restock, raw(intoLedger + "SELECT 2, i.order_id, s.product_id, i.quantity FROM items i JOIN skus s ON s.id = i.sku_id WHERE i.order_id IN @keys")}},
	{"log with a sum", whole, steps{raw(intoLedger + "SELECT 3, order_id, 0, SUM(quantity) FROM items WHERE order_id IN @keys GROUP BY order_id")}},
	{"log with a sum over the list", whole, steps{raw(intoLedger + "SELECT 4, 0, sku_id, SUM(quantity) FROM items WHERE order_id IN @keys GROUP BY sku_id")}},
	{"notice to each member", whole, steps{raw(intoLedger + "SELECT 5, 0, id, 0 FROM members WHERE id IN (SELECT member_id FROM orders WHERE id IN @keys)")}},
	{"ledger with the member's balance", sideBySide, steps{refund, raw(intoLedger + "SELECT 6, o.id, m.id, m.balance FROM orders o JOIN members m ON m.id = o.member_id WHERE o.id IN @keys")}},
	{"ledger that reads itself", singly, steps{raw(intoLedger +
		"SELECT 7, o.id, o.member_id, o.points + (SELECT IFNULL(MAX(l.total), 0) FROM ledger l WHERE l.kind = 7 AND l.member_id = o.member_id) FROM orders o WHERE o.id IN @keys")}},
	{"count of the member's closed orders", singly, steps{raw(intoLedger +
		"SELECT 8, o.id, o.member_id, (SELECT COUNT(*) FROM orders x WHERE x.member_id = o.member_id AND x.status = 2) FROM orders o WHERE o.id IN @keys")}},
	{"upsert", whole, steps{raw("INSERT INTO tally (id, n) SELECT member_id, 1 FROM orders WHERE id IN @keys ON DUPLICATE KEY UPDATE n = n + 1")}},
	{"two upserts", singly, steps{
		raw("INSERT INTO tally (id, n) SELECT member_id, 1 FROM orders WHERE id IN @keys ON DUPLICATE KEY UPDATE n = n + 3"),
		raw("INSERT INTO tally (id, n) SELECT member_id, 1 FROM orders WHERE id IN @keys ON DUPLICATE KEY UPDATE n = n * 2"),
	}},
	{"raw steps that read each other", singly, steps{
		raw("UPDATE members SET balance = IFNULL(balance, 0) + 1 WHERE id = (SELECT member_id FROM orders WHERE id = @key)"),
		raw(intoLedger + "SELECT 9, o.id, m.id, m.balance FROM orders o JOIN members m ON m.id = o.member_id WHERE o.id IN @keys"),
	}},
	{"reservations given back and deleted", whole, steps{restock, raw("DELETE FROM items WHERE order_id = @key")}},
	{"lines marked as released", whole, steps{
		on("skus", lines+" AND state = 0", "quantity = quantity + @amount", ""), raw("UPDATE items SET state = 1 WHERE order_id = @key"),
	}},
	{"child orders closed with their parent", singly, steps{restock, raw("UPDATE orders SET status = 3 WHERE parent_id = @key AND status = 0")}},
	{"parent closed with its child", singly, steps{restock, on("orders", "SELECT id, parent_id FROM orders WHERE id IN @keys AND parent_id <> id", "status = 3", "")}},
	{"table with a trigger", sideBySide, steps{on("wallets", "SELECT id, member_id, points FROM orders WHERE id IN @keys", "balance = balance + @amount", "")}},
	{"ledger of the stock", sideBySide, steps{restock, raw(intoLedger + "SELECT 12, i.order_id, s.id, s.quantity FROM items i JOIN skus s ON s.id = i.sku_id WHERE i.order_id IN @keys")}},
	{"ledger of one SKU, held or not", singly, steps{restock, raw(intoLedger + "SELECT 13, @key, id, quantity FROM skus WHERE id = 1")}},
	{"coupon deleted when given back", singly, steps{
		on("coupons", couponOf, "uses = uses - 1", ""), raw("DELETE FROM coupons WHERE id = (SELECT coupon_id FROM orders WHERE id = @key)"),
	}},
	{"require on what an earlier step wrote", sideBySide, steps{restock, onSKUs("flag = 1", "quantity >= @amount")}},
	{"detail row that names its header", singly, steps{
		raw(intoLedger + "VALUES (14, @key, 0, 0)"), raw("UPDATE ledger SET total = total + 1 WHERE id = LAST_INSERT_ID() AND order_id = @key"),
	}},
	{"log of one order's lines", whole, steps{raw(intoLedger + "SELECT 17, order_id, sku_id, quantity FROM items WHERE quantity > 0 AND order_id = @key")}},
	{"log of one order's sum", whole, steps{raw(intoLedger + "SELECT 18, MIN(order_id), 0, SUM(quantity) FROM items WHERE order_id = @key")}},
	{"log of one order's kinds", whole, steps{raw(intoLedger + "SELECT DISTINCT 19, 0, sku_id, 0 FROM items WHERE order_id = @key")}},
	{"ledger of the stock for one order", sideBySide, steps{
		restock, raw(intoLedger + "SELECT 20, i.order_id, s.id, s.quantity FROM items i JOIN skus s ON s.id = i.sku_id WHERE i.order_id = @key"),
	}},
	{"procedure that reads only what stays", whole, steps{restock, raw("CALL note_lines(@key)")}},
	{"procedure that calls one that reads the stock", singly, steps{restock, raw("CALL note_all(@key)")}},
	{"procedure that sets a variable", singly, steps{restock, raw("CALL remember(@key)")}},
	{"function that reads nothing", whole, steps{restock, raw(intoLedger + "SELECT 21, id, 0, quantity() FROM orders WHERE id IN @keys")}},
	{"function that reads the stock", singly, steps{restock, raw(intoLedger + "SELECT 22, id, 0, stock_of(1) FROM orders WHERE id IN @keys")}},
	{"trigger that reads the stock", singly, steps{restock, raw("INSERT INTO receipts SELECT id FROM orders WHERE id IN @keys")}},
	{"trigger that sets what a step reads", sideBySide, steps{
		on("cards", "SELECT id, member_id, points FROM orders WHERE id IN @keys", "points = points + @amount", ""),
		raw(intoLedger + "SELECT 23, o.id, c.id, c.level FROM orders o JOIN cards c ON c.id = o.member_id WHERE o.id IN @keys"),
	}},
	{"cascade that nothing reads", whole, steps{restock, raw("DELETE FROM baskets WHERE id = @key")}},
	{"cascade that a step reads", singly, steps{raw("DELETE FROM baskets WHERE id = @key"), raw(intoLedger + "SELECT 24, @key, 0, COUNT(*) FROM gifts")}},
	{"count of the order's own lines", whole, countUnmarked("", "(i.order_id = @key AND (quantity > 1 OR sku_id BETWEEN 1 AND 2))")},
	{"count of the order's own lines, by a join", whole, countUnmarked("JOIN orders o ON o.id = i.order_id", "o.id = @key")},
	{"own lines or others", singly, countUnmarked("", "(i.order_id = @key OR i.sku_id = 1)")},
	{"lines that are not the order's", singly, countUnmarked("", "NOT i.order_id = @key")},
	{"the next order's lines", singly, countUnmarked("", "i.order_id = @key + 1")},
	{"a list with the order in it", singly, countUnmarked("", "i.order_id IN (@key, 2, 3)")},
	{"an outer join that limits nothing", singly, countUnmarked("LEFT JOIN orders o ON o.id = i.order_id AND o.id = @key", "TRUE")},
	{"a sub-query with a column of the same name", singly, countUnmarked("", "sku_id IN (SELECT id FROM coupons WHERE order_id = @key)")},
	{"a UNION that uses an alias again", singly, steps{markLines, on("skus",
		"SELECT o.id, 2, 1 FROM orders o WHERE o.id IN @keys UNION ALL "+
			"SELECT o.parent_id, i.sku_id, i.quantity FROM orders o JOIN items i ON i.order_id = o.id WHERE o.parent_id IN @keys AND i.state = 0",
		"quantity = quantity + @amount", "")}},
	{"lines passed on to the next order", singly, steps{restock, raw("UPDATE items SET order_id = order_id + 1 WHERE order_id = @key")}},
	{"log of the order's lines or others", whole, steps{raw(intoLedger + "SELECT 26, order_id, sku_id, 0 FROM items WHERE (order_id IN @keys OR sku_id = 2)")}},
	{"select that looks at other rows of its table", singly, steps{on("coupons",
		"SELECT id, LEAST(id, 2) FROM orders WHERE id IN @keys AND NOT EXISTS (SELECT 1 FROM coupons WHERE used = 0)", "used = 0", "")}},
	{"bundle from the stock of its parts", singly, steps{restock, raw(intoLedger +
		"SELECT 27, @key, 0, MIN(s.quantity) FROM parts p JOIN skus s ON s.id = p.sku_id WHERE p.product_id = 1")}},
	{"ledger of a balance that not every order holds", singly, steps{
		on("members", "SELECT id, member_id, points FROM orders WHERE id IN @keys AND points > 1", "balance = balance + @amount", ""),
		raw(intoLedger + "SELECT 31, o.id, m.id, m.balance FROM orders o JOIN members m ON m.id = o.member_id WHERE o.id IN @keys"),
	}},
	{"ledger with the same filter as its step", sideBySide, steps{
		on("members", "SELECT id, member_id, points FROM orders WHERE id IN @keys AND points > 1 AND member_id IS NOT NULL", "balance = balance + @amount", ""),
		raw(intoLedger + "SELECT 32, o.id, m.id, m.balance FROM orders o JOIN members m ON m.id = o.member_id WHERE o.id IN @keys AND o.points > 1"),
	}},
	{"update that only joins the orders", whole, steps{
		raw("UPDATE notes n JOIN orders o ON o.id = n.order_id SET n.status = 2 WHERE o.id = @key"),
	}},
	{"one row under two keys", singly, steps{
		{Select: "SELECT id, 1, 1 FROM orders WHERE id IN @keys AND id = 1", Table: "bins", Key: recipe.Names{"id"}, Set: "a = a * 2 + @amount"},
		{Select: "SELECT id, 7, 1 FROM orders WHERE id IN @keys AND id > 1", Table: "bins", Key: recipe.Names{"code"}, Set: "b = b * 2 + @amount"},
	}},
	{"sum in a column that rounds", sideBySide, steps{on("bins", "SELECT id, 1, 1 FROM orders WHERE id IN @keys", "rough = rough + @amount", "")}},
	{"trigger that reads what another step writes", singly, steps{
		raw("UPDATE purses SET cash = cash + 10 WHERE id = (SELECT member_id FROM orders WHERE id = @key)"),
		raw("UPDATE purses SET bonus = bonus + 1 WHERE id = (SELECT member_id FROM orders WHERE id = @key)"),
	}},
	{"update that cascades to what a step reads", singly, steps{
		raw("UPDATE seats SET taken = 0 WHERE id = @key"), raw(intoLedger + "SELECT 28, @key, 0, SUM(seated) FROM guests"),
	}},
	{"update that does not cascade", whole, steps{
		raw("UPDATE seats SET price = 1 WHERE id = @key"), raw(intoLedger + "SELECT 29, @key, 0, SUM(seated) FROM guests"),
	}},
	{"procedure that reads the stock", singly, steps{restock, raw("CALL note_stock(@key)")}},
	{"procedure that changes other orders' lines", singly, steps{restock, raw("CALL empty_children(@key)")}},
	{"procedure that settles other orders", singly, steps{restock, raw("CALL pay_children(@key)")}},
}
