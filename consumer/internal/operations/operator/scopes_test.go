package operator_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestTheWholeAddsUpItsScopes(t *testing.T) {
	d := newDesk(t)
	receipts := operator.New(d.DB, "receipts", d.Producer)
	all := operator.Scopes{d.Operator, receipts}
	d.seed("parked", 2, "parked", ago+"1 MINUTE", ago+"1 MINUTE")
	d.Exec("UPDATE ordertimeout_timers SET scope = 'receipts' LIMIT 1")
	d.Exec("INSERT INTO ordertimeout_timers (scope, order_key, timeout_seconds) VALUES ('', '1', 60), ('receipts', '1', 60), ('typo', '1', 60)")
	d.Must(d.SetPaused(t.Context(), true))
	d.heartbeat("a", "")

	whole, err := all.Count(t.Context(), operator.CountLimit)
	d.Must(err)
	var problems []string
	for _, problem := range whole.Problems {
		if problem.Scope == nil {
			problems = append(problems, problem.Kind)
		} else {
			problems = append(problems, *problem.Scope+"/"+problem.Kind)
		}
	}
	want := []string{"/parked", "receipts/no_consumer", "receipts/parked", "unserved_timers", "/paused"}
	if !slices.Equal(problems, want) || whole.Parked != 2 || whole.Waiting != 2 || whole.UnservedTimers != 1 || whole.Paused || len(whole.Scopes) != 2 {
		t.Errorf("got the problems %q and %+v", problems, whole)
	}
	d.Must(all.SetPaused(t.Context(), true))
	if whole, err := all.Status(t.Context()); err != nil || !whole.Paused {
		t.Errorf("after pausing all: %+v, %v", whole, err)
	}
}

func TestATimeoutThatIsNotAboutPaymentTakesNone(t *testing.T) {
	d := newDesk(t)
	d.Action = "confirmed"
	d.seed("a", 1, "closed", ago+"2 SECOND", ago+"1 SECOND")
	_, paying := d.Operator.Pay(t.Context(), "a00000", "p1", operator.Details{})
	_, sharing := d.PayOrders(t.Context(), "p2", []producer.Share{{Key: "a00000", Amount: "1"}}, operator.Details{})
	_, rejecting := d.Reject(t.Context(), "a00000", "p3", operator.Details{})
	for _, err := range []error{paying, sharing, rejecting} {
		if !errors.Is(err, timers.ErrInvalid) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
}

func TestATimeoutThatIsNotAboutPaymentNeverSpeaksOfIt(t *testing.T) {
	d := newDesk(t)
	d.Action = "confirmed"
	d.seed("a", 1, "waiting", ahead+"7 DAY", ahead+"7 DAY")
	d.seed("b", 1, "closed", ago+"2 SECOND", ago+"1 SECOND")
	for _, state := range []string{"parked", "ended", "forgotten"} {
		d.seed(state, 1, state, ago+"1 MINUTE", ago+"1 MINUTE")
	}
	d.seed("watched", 1, "ended", ago+"1 MINUTE", ago+"1 MINUTE")
	d.Exec("UPDATE ordertimeout_timers SET ended_as = 'watched' WHERE order_key = 'watched00000'")
	for _, kind := range []timers.MismatchKind{timers.EndedButUnpaid, timers.ClosedButUnpaid, timers.OverdueWithoutTimer} {
		_, err := d.Store().AddMismatches(t.Context(), timers.Mismatch{Key: "b00000", Kind: kind})
		d.Must(err)
	}
	d.awaitWhy("a00000", "It will be confirmed in 7d0h")
	d.awaitWhy("b00000", "It was confirmed")

	aboutPayment := regexp.MustCompile(`(?i)buyer|paid|pay|stock|release|支付|买家|库存|释放|[{%]`)
	for _, language := range []string{"en", "zh"} {
		ctx := operator.WithLanguage(t.Context(), language)
		var said []string
		for _, key := range []string{"a", "b", "parked", "ended", "forgotten", "watched"} {
			story, err := d.Show(ctx, key+"00000")
			d.Must(err)
			said = append(said, story.Why)
			for _, moment := range story.Timeline {
				said = append(said, moment.Text)
			}
		}
		status, err := d.Status(ctx)
		d.Must(err)
		for _, problem := range status.Problems {
			said = append(said, problem.Text, problem.Remedy)
		}
		if text := strings.Join(said, "\n"); aboutPayment.MatchString(text) {
			t.Errorf("%q is in:\n%s", aboutPayment.FindString(text), text)
		}
	}
}
