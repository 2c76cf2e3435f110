package sqlshop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// rememberedKeys is many more than the batches that are under way have together.
const rememberedKeys = 20_000

// locations remembers in which shard Lock found each key, so that the rest of its transaction need not search again.
type locations struct {
	mu            sync.Mutex
	recent, older map[string]int
}

func (l *locations) remember(shards map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent == nil || len(l.recent) > rememberedKeys {
		l.older = l.recent
		l.recent = map[string]int{}
	}
	maps.Copy(l.recent, shards)
}

// recall returns nil unless it knows every key.
func (l *locations) recall(keys []string) map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	shards := make(map[string]int, len(keys))
	for _, key := range keys {
		shard, known := l.recent[key]
		if !known {
			shard, known = l.older[key]
		}
		if !known {
			return nil
		}
		shards[key] = shard
	}
	return shards
}

// list returns the orders that the keys may name, each with its shard. It leaves out a key that no row could have.
func (s *Shop) list(ctx context.Context, conn dbconn.Conn, p *plan, keys []string, afresh bool) (orders []*order, err error) {
	var shards map[string]int
	if len(p.shards) > 1 && !afresh {
		shards = s.locations.recall(keys)
	}
	if len(p.shards) > 1 && shards == nil {
		if shards, err = p.locate(ctx, conn, keys); err != nil {
			return nil, within("order", err)
		}
		s.locations.remember(shards)
	}
	for _, key := range keys {
		i, found := shards[key]
		row, err := p.shards[i].orders.Row(key)
		if err == nil && (found || len(p.shards) == 1) {
			orders = append(orders, &order{key: key, row: row, shard: p.shards[i]})
		}
	}
	return orders, nil
}

// locate finds the shard of each key that has a row.
//
// To look every key up in every shard costs as much as the close itself. Orders that are due together
// mostly have neighbouring keys, so each shard's range of those is read first, unless it turns out to be long.
func (p *plan) locate(ctx context.Context, conn dbconn.Conn, keys []string) (map[string]int, error) {
	var rows []shopdb.Row
	keysOf := map[shopdb.Row][]string{}
	for _, key := range keys {
		row, err := p.orders.Row(key)
		if err == nil {
			rows = append(rows, row)
			keysOf[row] = append(keysOf[row], key)
		}
	}
	shards := map[string]int{}
	seen := make([]int, len(p.shards))
	search := func(skip func(shard int) bool, condition string) error {
		var selects []string
		for i, shard := range p.shards {
			if !skip(i) {
				selects = append(selects, fmt.Sprintf("(SELECT %s, %d FROM %s WHERE %[1]s %[4]s)", sqltext.Name(shopdb.Unquote(p.key)), i, shard.orders.From(), condition))
			}
		}
		// A long list is repeated for each shard, and must stay far below max_allowed_packet.
		for some := range slices.Chunk(selects, max(1, (1<<20)/len(condition))) {
			err := shopdb.Query(ctx, conn, sqltext.KeepInLists+strings.Join(some, " UNION ALL "), func(cells []shopdb.Value) error {
				row, _ := p.orders.RowOf(cells)
				shard, _ := strconv.Atoi(cells[1].Text)
				seen[shard]++
				for _, key := range keysOf[row] {
					if other, found := shards[key]; found && other != shard {
						return fmt.Errorf("%w: it is in %s and in %s", errAmbiguousKey, p.shards[other].orders.Name(), p.shards[shard].orders.Name())
					}
					shards[key] = shard
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	if len(rows) == 0 {
		return shards, nil
	}
	longRange := 0
	if len(rows) >= len(p.shards) && differOnlyInDigits(rows) {
		longRange = 8 * len(rows) / len(p.shards)
		between := fmt.Sprintf("BETWEEN %s AND %s LIMIT %d", slices.Min(rows), slices.Max(rows), longRange)
		if err := search(func(int) bool { return false }, between); err != nil {
			return nil, err
		}
	}
	return shards, search(func(shard int) bool { return seen[shard] < longRange }, "IN "+shopdb.List(rows))
}

// differOnlyInDigits reports literals that every type and collation sorts as Go does.
func differOnlyInDigits(rows []shopdb.Row) bool {
	first := rows[0]
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	if strings.ContainsAny(string(first[:1]), "-_X") || first[0] != '\'' && strings.Contains(string(first), ".") {
		return false
	}
	for _, row := range rows {
		if len(row) != len(first) {
			return false
		}
		for i := range len(row) {
			if row[i] != first[i] && (!isDigit(row[i]) || !isDigit(first[i])) {
				return false
			}
		}
	}
	return true
}
