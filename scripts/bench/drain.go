package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// drainResult is a contest's repeated drains.
type drainResult struct {
	rates, peakMiB series
	remarks        string
}

// drainRate measures a contest unless this run already has.
func (l *lab) drainRate(ctx context.Context, c contest) (result drainResult, err error) {
	if known, measured := l.drains[c]; measured {
		return known, nil
	}
	err = l.withBacklog(ctx, c, func(b *backlog) error {
		result, err = b.repeat(ctx, l.slice, nil)
		return err
	})
	if err == nil {
		l.drains[c] = result
	}
	return result, err
}

// repeat drains the backlog -runs times at the side's best tuning. The remarks are those of the last run.
func (b *backlog) repeat(ctx context.Context, slice time.Duration, beside func(*shop) (load, error)) (result drainResult, err error) {
	best, err := b.bestTuning(ctx)
	if err != nil {
		return result, err
	}
	for range b.shop.lab.runs {
		run, err := b.drain(ctx, best, slice, beside)
		if err != nil {
			return result, err
		}
		result.rates, result.peakMiB = append(result.rates, run.rate), append(result.peakMiB, run.peakMiB)
		result.remarks = strings.Join(append([]string{best.String()}, run.remarks...), "; ")
	}
	return result, nil
}

func (l *lab) measureDrains(ctx context.Context) error {
	method := "Orders resolved a second, with every order due before the closer starts. " +
		"ordertimeout and the floor are timed from their start (with no broker or Redis, from the end of a pause) to the last commit"
	if l.slice > 0 {
		method += fmt.Sprintf("; the usual design and asynq over a %s slice of the same backlog, once warm.", l.slice)
	} else {
		method += ", and so are the peers."
	}
	t := l.report.addTable("Drain", method, "Shape", "Orders", "Side", "Orders a second", "Times the usual", "Remarks")
	for _, sh := range shapes {
		if sh.times == 0 || !l.only.shapes.has(sh.name) {
			continue
		}
		rates := map[*side]float64{}
		for _, sd := range sides {
			if !l.only.sides.has(sd.name) || (sh != base && (sd == asynqSide || sd == floorSide)) {
				continue
			}
			c := l.contest(sd, sh)
			result, err := l.drainRate(ctx, c)
			if err != nil {
				return err
			}
			rates[sd] = result.rates.median()
			times := ""
			if usual := rates[usualSide]; usual > 0 && sd != usualSide {
				times = fmt.Sprintf("%.1fx", rates[sd]/usual)
			}
			t.add(sh.title, count(c.orders), sd.title, result.rates.format(count), times, result.remarks)
			l.report.bars = append(l.report.bars, bar{shape: sh.title, side: sd.title, rate: rates[sd], times: times, ours: sd == ourSide})
		}
		peer := "the usual design"
		if rates[asynqSide] > 0 && rates[usualSide] > 0 {
			peer = "the better peer"
		} else if rates[asynqSide] > 0 {
			peer = "asynq"
		}
		l.report.atLeast("Drain, "+sh.title+", against "+peer, sh.times, rates[ourSide], max(rates[usualSide], rates[asynqSide]))
		l.report.atLeast("Drain, "+sh.title+", against the floor", 0.75, rates[ourSide], rates[floorSide])
	}
	return nil
}
