package operator

import (
	"context"
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Scopes is the operators of all the scopes that one process serves. It has at least one.
type Scopes []*Operator

// Overview is the status of the whole. With one scope it is that scope's.
type Overview struct {
	Status
	Scopes []Status `json:"scopes,omitempty" doc:"The status of each scope, if there are several."`
}

// Status is a recent [Scopes.Count] up to CountLimit.
func (all Scopes) Status(ctx context.Context) (Overview, error) {
	return all.overview(ctx, func(o *Operator) (Status, error) { return o.Status(ctx) })
}

// Count reads the status of every scope afresh, and adds them up.
func (all Scopes) Count(ctx context.Context, limit int) (Overview, error) {
	return all.overview(ctx, func(o *Operator) (Status, error) { return o.Count(ctx, limit) })
}

// SetPaused stops or resumes closing in every scope.
func (all Scopes) SetPaused(ctx context.Context, paused bool) error {
	for _, o := range all {
		if err := o.SetPaused(ctx, paused); err != nil {
			return err
		}
	}
	return nil
}

func (all Scopes) overview(ctx context.Context, read func(*Operator) (Status, error)) (Overview, error) {
	if len(all) == 1 {
		s, err := read(all[0])
		return Overview{Status: s}, err
	}
	whole := Overview{Paused: true, Mismatches: map[timers.MismatchKind]int{}, AtLeast: []string{}, Problems: []StatusProblem{}}
	for _, o := range all {
		s, err := read(o)
		if err != nil {
			return Overview{}, err
		}
		// Every scope sees the same unserved scopes, which are the whole's problem and none of its own.
		whole.unserved = slices.DeleteFunc(slices.Clone(s.unserved), all.has)
		s.setUnserved(nil)
		s.Problems = o.locale(ctx).problems(s)
		whole.add(s)
	}
	whole.setUnserved(whole.unserved)
	outside := problemList{locale: localeOf(ctx), status: whole.Status}
	outside.addUnserved()
	whole.Problems = append(whole.Problems, outside.found...)
	slices.SortStableFunc(whole.Problems, func(a, b StatusProblem) int { return a.rank() - b.rank() })
	return whole, nil
}

func (all Scopes) has(unserved timers.UnservedScope) bool {
	return slices.ContainsFunc(all, func(o *Operator) bool { return o.Scope() == unserved.Scope })
}

func (whole *Overview) add(s Status) {
	whole.Scopes = append(whole.Scopes, s)
	whole.At = s.At
	whole.Paused = whole.Paused && s.Paused
	whole.Waiting += s.Waiting
	whole.Overdue += s.Overdue
	whole.PutOff += s.PutOff
	whole.Closing += s.Closing
	whole.Held += s.Held
	whole.Parked += s.Parked
	whole.BornOverdue += s.BornOverdue
	whole.Mismatched += s.Mismatched
	whole.RefundsDue += s.RefundsDue
	whole.EventBacklog += s.EventBacklog
	whole.Consumers += s.Consumers
	whole.OldestClosingSeconds = max(whole.OldestClosingSeconds, s.OldestClosingSeconds)
	whole.OldestReportSeconds = max(whole.OldestReportSeconds, s.OldestReportSeconds)
	if s.Overdue > 0 && s.OldestOverdueSeconds >= whole.OldestOverdueSeconds {
		whole.OldestOverdueSeconds = s.OldestOverdueSeconds
		whole.OldestOverdueKey = s.OldestOverdueKey
	}
	for kind, n := range s.Mismatches {
		whole.Mismatches[kind] += n
	}
	for _, name := range s.AtLeast {
		whole.noteLimit(name, !slices.Contains(whole.AtLeast, name))
	}
	for _, problem := range s.Problems {
		problem.Scope = &s.Scope
		whole.Problems = append(whole.Problems, problem)
	}
}
