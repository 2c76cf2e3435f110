package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
)

// drainResult is a contest's repeated drains.
type drainResult struct {
	rates, startUps, peakMiB series
	remarks                  string
}

// drainInTurn fills l.drains for the contests that this run has yet to measure.
// They take turns run by run, so that a slow minute of the machine's weighs on all alike.
func (l *lab) drainInTurn(ctx context.Context, runs int, contests ...contest) (err error) {
	var backlogs []*backlog
	defer func() {
		for _, b := range backlogs {
			err = errors.Join(err, b.shop.close())
		}
	}()
	for _, c := range contests {
		if _, measured := l.drains[c]; !measured {
			b := &backlog{contest: c}
			if err := b.open(ctx, l); err != nil {
				return err
			}
			backlogs = append(backlogs, b)
		}
	}
	results := map[contest]drainResult{}
	for range runs {
		for _, b := range backlogs {
			if results[b.contest], err = b.addRun(ctx, results[b.contest], l.slice, nil); err != nil {
				return fmt.Errorf("%s: %w", b.contest, err)
			}
		}
	}
	// Only now, so that no later part takes up the figure of a run whose books were wrong.
	maps.Copy(l.drains, results)
	return nil
}

// repeat drains the backlog -other-runs times.
func (b *backlog) repeat(ctx context.Context, slice time.Duration, beside func(*shop) (load, error)) (result drainResult, err error) {
	for run := 0; run < b.shop.lab.otherRuns && err == nil; run++ {
		result, err = b.addRun(ctx, result, slice, beside)
	}
	return result, err
}

// addRun drains the backlog at the side's best tuning. Its remarks replace those of earlier runs.
func (b *backlog) addRun(ctx context.Context, so drainResult, slice time.Duration, beside func(*shop) (load, error)) (drainResult, error) {
	best, err := b.bestTuning(ctx)
	if err != nil {
		return so, err
	}
	run, err := b.drain(ctx, best, slice, beside)
	remarks := strings.Join(append([]string{best.String()}, run.remarks...), "; ")
	return drainResult{
		rates:    append(so.rates, run.rate),
		startUps: append(so.startUps, run.startUp),
		peakMiB:  append(so.peakMiB, run.peakMiB),
		remarks:  remarks,
	}, err
}

func (l *lab) measureDrains(ctx context.Context) error {
	method := "Orders resolved a second, with every order due before the closer starts. " +
		"ordertimeout and the floor are timed from their start (with no broker or Redis, from the end of a pause) to the last commit"
	if l.slice > 0 {
		method += fmt.Sprintf("; the usual design and asynq over a %s slice of the same backlog, once warm.", l.slice)
	} else {
		method += ", and so are the peers."
	}
	headline := l.report.addTable("Draining a backlog", method, count(l.orders)+" orders", "Orders a second", "Times the usual")
	others := l.report.addTable("Other shapes", "Orders a second, timed in the same way. Paid orders count too.", "Shape", "Orders", "The usual design", "ordertimeout", "Times")
	details := l.report.addTable("How the drains ran", "These are from the last run of each.", "Shape", "Side", "Remarks")
	for _, sh := range shapes {
		if sh.times == 0 || !l.only.shapes.has(sh.name) {
			continue
		}
		var results map[*side]drainResult
		measured := l.attempt(ctx, "drain, "+sh.title, func() (err error) {
			results, err = l.drainShape(ctx, sh)
			return err
		})
		if !measured {
			continue
		}
		for _, sd := range sides {
			result, ran := results[sd]
			if !ran {
				continue
			}
			if sh == base || sd == ourSide {
				details.add(sh.title, sd.title, result.remarks)
			}
			if sh == base {
				times := timesUsual(results, sd)
				headline.add(sd.title, result.rates.format(count), times)
				l.report.bars = append(l.report.bars, bar{shape: count(l.orders) + " orders", side: sd.title, rate: result.rates.median(), times: times, ours: sd == ourSide})
			}
		}
		if sh != base {
			others.add(sh.title, count(l.contest(ourSide, sh).orders), results[usualSide].rates.format(count), results[ourSide].rates.format(count), timesUsual(results, ourSide))
		}
		ours := results[ourSide].rates.median()
		betterPeer := max(results[usualSide].rates.median(), results[asynqSide].rates.median())
		l.report.atLeast("Drain, "+sh.title+", against the better peer", sh.times, ours, betterPeer)
		l.report.atLeast("Drain, "+sh.title+", against the floor", 0.75, ours, results[floorSide].rates.median())
	}
	return nil
}

// drainShape gives the base shape to every side, and the others to ordertimeout and the usual design.
func (l *lab) drainShape(ctx context.Context, sh shape) (map[*side]drainResult, error) {
	var contests []contest
	for _, sd := range sides {
		if l.only.sides.has(sd.name) && (sh == base || sd == usualSide || sd == ourSide) {
			contests = append(contests, l.contest(sd, sh))
		}
	}
	runs := l.otherRuns
	if sh == base {
		runs = l.runs
	}
	err := l.drainInTurn(ctx, runs, contests...)
	results := map[*side]drainResult{}
	for _, c := range contests {
		results[c.side] = l.drains[c]
	}
	return results, err
}

func timesUsual(results map[*side]drainResult, sd *side) string {
	rate := results[sd].rates.median()
	usual := results[usualSide].rates.median()
	if sd == usualSide || rate == 0 || usual == 0 {
		return ""
	}
	return fmt.Sprintf("%.1fx", rate/usual)
}
