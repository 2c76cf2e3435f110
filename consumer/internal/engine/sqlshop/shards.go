package sqlshop

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// MaxShards is the most order tables that one recipe can have.
const MaxShards = 1024

const shardName = "{shard}"

// Shards are what {shard} stands for. In TOML they are a list of strings, or a count for 0 to n-1.
type Shards []string

// UnmarshalText reads a count.
func (s *Shards) UnmarshalText(text []byte) error {
	count, err := strconv.Atoi(string(text))
	if err != nil || count < 1 || count > MaxShards {
		return fmt.Errorf("order.shards must be a count from 1 to %d, or a list of strings", MaxShards)
	}
	for n := range count {
		*s = append(*s, strconv.Itoa(n))
	}
	return nil
}

var plainShard = regexp.MustCompile(`^\w{1,32}$`)

func (r *Recipe) checkShards() error {
	shards := r.Order.Shards
	switch {
	case len(shards) == 0 && strings.Contains(r.Order.Table, shardName):
		return errors.New("order.shards is missing, and order.table has {shard}")
	case len(shards) > 0 && !strings.Contains(r.Order.Table, shardName):
		return errors.New("order.shards: order.table must have {shard} in it")
	case len(shards) > MaxShards:
		return fmt.Errorf("order.shards: there are %d; the limit is %d", len(shards), MaxShards)
	}
	for i, shard := range shards {
		if !plainShard.MatchString(shard) || slices.Contains(shards[:i], shard) {
			return fmt.Errorf("order.shards: %.40q is given twice, or is not made of 1 to 32 letters, digits and _", shard)
		}
	}
	return nil
}

// inShard returns a copy of the recipe for one of its shards. Without shards the text stays as it is.
func (r Recipe) inShard(i int) *Recipe {
	if len(r.Order.Shards) == 0 {
		return &r
	}
	r.Release = slices.Clone(r.Release)
	o := &r.Order
	fields := []*string{&o.Table, &o.Unpaid, &o.Pending, &o.Close, &o.Paid, &o.Hold, &o.Deadline, &r.Trade.Provider, &r.Trade.Reference, &r.Trade.NeverOpened}
	o.Event = slices.Clone(o.Event)
	for j := range o.Event {
		fields = append(fields, &o.Event[j])
	}
	for j := range r.Release {
		s := &r.Release[j]
		fields = append(fields, &s.Select, &s.Table, &s.Set, &s.Require, &s.SQL)
	}
	for _, field := range fields {
		*field = strings.ReplaceAll(*field, shardName, o.Shards[i])
	}
	return &r
}

// compile returns the plan of the first shard, or of the only table.
func (r *Recipe) compile() *plan {
	p := r.inShard(0).compileTable()
	p.note(r.checkShards())
	p.shards = []*plan{p}
	return p
}

// bind returns the first shard's plan, which lists the others and says how all of them are batched. It stops at a shard that has a fault.
func (r *Recipe) bind(ctx context.Context, conn dbconn.Preparer) *plan {
	first := r.compile()
	b := newBinder(ctx, conn, first)
	b.bind(ctx, first)
	for i := 1; i < len(r.Order.Shards) && len(first.faults) == 0; i++ {
		shard := r.inShard(i).compileTable()
		b.bind(ctx, shard)
		if len(shard.faults) == 0 && !shard.orders.SpellsKeysLike(first.orders) {
			shard.note(fmt.Errorf("order.key: it is another kind of column in %s than in %s; it must be a number, text or bytes in all shards alike",
				shard.orders.Name(), first.orders.Name()))
		}
		first.faults = shard.faults
		if len(shard.faults) == 0 {
			first.addShard(shard)
		}
	}
	return first
}

func (p *plan) addShard(shard *plan) {
	p.shards = append(p.shards, shard)
	p.rereadStatus = p.rereadStatus || shard.rereadStatus
	p.singly = p.singly || shard.singly
	p.takesTurns = p.takesTurns || shard.takesTurns
	for i, s := range shard.steps {
		first := p.steps[i]
		if s.inOrder != "" {
			first.inOrder = s.inOrder
		}
		first.reread = first.reread || s.reread
		first.recount = first.recount || s.recount
		// The orders of all shards give back to a shared table in one statement.
		if s.statement.String() == first.statement.String() && s.require.String() == first.require.String() {
			s.sameWrite = first
		}
	}
}

// groupBy cuts the orders into those that have the same value, in the order of their first.
func groupBy[T comparable](orders []*order, value func(*order) T) iter.Seq2[T, []*order] {
	return func(yield func(T, []*order) bool) {
		if len(orders) > 0 && !slices.ContainsFunc(orders, func(o *order) bool { return o.shard != orders[0].shard }) {
			yield(value(orders[0]), orders)
			return
		}
		var values []T
		groups := map[T][]*order{}
		for _, o := range orders {
			v := value(o)
			if groups[v] == nil {
				values = append(values, v)
			}
			groups[v] = append(groups[v], o)
		}
		for _, v := range values {
			if !yield(v, groups[v]) {
				return
			}
		}
	}
}

func byShard(orders []*order) iter.Seq2[*plan, []*order] {
	return groupBy(orders, func(o *order) *plan { return o.shard })
}

// writers gives each shard's form of a step, with the orders that it writes for.
func (s *step) writers(orders []*order) iter.Seq2[*step, []*order] {
	return groupBy(orders, func(o *order) *step {
		own := o.shard.steps[s.place]
		if own.sameWrite != nil {
			return own.sameWrite
		}
		return own
	})
}
