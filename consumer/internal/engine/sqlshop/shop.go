package sqlshop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// schemaCheckInterval is the longest that a change which raises no error, such as a new trigger, goes unnoticed.
const schemaCheckInterval = time.Second

// Shop is a recipe that is bound to a database. It implements shop.Shop.
type Shop struct {
	recipe    Recipe
	pool      dbconn.Preparer
	locations locations
	// plan is the last one that had no fault.
	plan atomic.Pointer[plan]
	// invalid is set while the recipe does not fit the tables.
	invalid   atomic.Pointer[error]
	pipelined atomic.Bool
	probed    sync.Once

	// mu lets one transaction at a time read the schema.
	mu sync.Mutex
	// checkedAt is when the fingerprints were last compared, and suspectedAt when an error last led to a new plan.
	checkedAt, suspectedAt time.Time
}

// Bind checks the recipe against the live tables and grants, and returns it
// ready to close orders. It changes nothing.
func (r *Recipe) Bind(ctx context.Context, db *gorm.DB) (*Shop, error) {
	s := &Shop{recipe: *r, pool: dbconn.Of(db)}
	s.recipe.Release = slices.Clone(r.Release)
	p := r.bind(ctx, dbconn.Of(db))
	if err := p.firstFault(); err != nil {
		return nil, err
	}
	s.plan.Store(p)
	s.checkedAt = time.Now()
	return s, nil
}

// Scope is the scope that the recipe serves.
func (s *Shop) Scope() string { return strings.TrimSpace(s.recipe.Order.Scope) }

// Action says what the close does, such as "confirmed", if the timeout is not about payment. Otherwise it is empty.
func (s *Shop) Action() string { return strings.TrimSpace(s.recipe.Order.Action) }

// BatchLimit implements shop.Limiter.
func (s *Shop) BatchLimit() int {
	if s.recipe.Order.Batch != nil && !*s.recipe.Order.Batch {
		return 1
	}
	return 0
}

// withPlan runs work. If that misses a table, column, index or grant, the recipe is bound again.
// Only a recipe that no longer fits is an outage: the error may also come from one order's trigger.
func (s *Shop) withPlan(ctx context.Context, conn dbconn.Preparer, work func(*plan) error) error {
	used := s.plan.Load()
	err := work(used)
	if !dbconn.IsSchemaOrGrant(err) {
		return err
	}
	s.inspect(ctx, conn, true, func(ctx context.Context, conn dbconn.Preparer) {
		if time.Since(s.suspectedAt) > s.checkInterval() || s.plan.Load().isStale(ctx, conn) {
			s.rebind(ctx, conn)
			s.suspectedAt = time.Now()
		}
	})
	if outage := s.outage(); outage != nil {
		return outage
	}
	current := s.plan.Load()
	if maps.Equal(current.fingerprints, used.fingerprints) {
		return err
	}
	return work(current)
}

// followSchema binds the recipe again if its tables have changed. It is called before anything is locked.
func (s *Shop) followSchema(ctx context.Context, conn dbconn.Preparer) error {
	s.probed.Do(func() { s.pipelined.Store(allowsScripts(ctx, conn)) })
	s.inspect(ctx, conn, false, func(ctx context.Context, conn dbconn.Preparer) {
		if time.Since(s.checkedAt) < s.checkInterval() {
			return
		}
		if s.outage() != nil || s.plan.Load().isStale(ctx, conn) {
			s.rebind(ctx, conn)
		}
		s.checkedAt = time.Now()
	})
	return s.outage()
}

// checkInterval grows with the number of shards, so that the cost of the checks does not.
func (s *Shop) checkInterval() time.Duration {
	return schemaCheckInterval * time.Duration(1+len(s.recipe.Order.Shards)/8)
}

// inspect runs work that reads the schema, unless that is being done and wait is false.
// With shards it takes too long for a transaction, so there it runs on the pool while the close goes on.
func (s *Shop) inspect(ctx context.Context, conn dbconn.Preparer, wait bool, work func(context.Context, dbconn.Preparer)) {
	inline := len(s.recipe.Order.Shards) < 2
	if wait && inline {
		s.mu.Lock()
	} else if !s.mu.TryLock() {
		return
	}
	if inline {
		defer s.mu.Unlock()
		work(ctx, conn)
		return
	}
	go func() {
		defer s.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		work(ctx, s.pool)
	}()
}

func (p *plan) isStale(ctx context.Context, conn dbconn.Conn) bool {
	for table, known := range p.fingerprints {
		current, err := shopdb.Fingerprint(ctx, conn, table)
		if err != nil || current != known {
			return err == nil
		}
	}
	if len(p.routineBodies) == 0 {
		return false
	}
	current, err := shopdb.Routines(ctx, conn)
	for name, known := range p.routineBodies {
		if current[name] != known {
			return err == nil
		}
	}
	return false
}

func (s *Shop) rebind(ctx context.Context, conn dbconn.Preparer) {
	p := s.recipe.bind(ctx, conn)
	switch {
	case len(p.faults) == 0:
		s.plan.Store(p)
		s.invalid.Store(nil)
	case !slices.ContainsFunc(p.faults, isPassing):
		outage := fmt.Errorf("%w: the recipe no longer fits the database: %w", shop.ErrOutage, p.firstFault())
		s.invalid.Store(&outage)
	}
}

// isPassing reports an error that says nothing about the recipe.
func isPassing(err error) bool { return dbconn.IsContention(err) || dbconn.IsOutage(err) }

func (s *Shop) outage() error {
	if invalid := s.invalid.Load(); invalid != nil {
		return *invalid
	}
	return nil
}
