package main_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/providertest"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const (
	rightReference = "\n[trade]\nprovider = \"IF(id % 2, 'alipay', 'WeChat')\"\nreference = \"CONCAT('SN-PAID-', id)\"\n"
	paidKeys       = "11 12 13 14 15 16"
)

var wrongReference = strings.Replace(rightReference, "SN-PAID", "ID-PAID", 1)

// knowPaidOrders returns the settings for an Alipay and a WeChat Pay that have a trade only for each of paidKeys.
func knowPaidOrders(t *testing.T) []string {
	const paid = "SN-PAID-1"
	isPaid := func(call providertest.Call) bool {
		_, rest, found := strings.Cut(call.Line+call.Body, paid)
		return found && rest[0] >= '1' && rest[0] <= '6'
	}
	alipay := providertest.Alipay(func(call providertest.Call) providertest.Reply {
		if isPaid(call) {
			return providertest.Reply{Body: `{"trade_status":"TRADE_SUCCESS","trade_no":"2027"}`}
		}
		return providertest.Reply{Status: 400, Body: `{"code":"ACQ.TRADE_NOT_EXIST"}`}
	})
	wechat := providertest.Wechat(func(call providertest.Call) providertest.Reply {
		if strings.HasSuffix(call.Line, "/echo") {
			return providertest.Reply{Body: "{}"}
		}
		if isPaid(call) {
			return providertest.Reply{Body: `{"trade_state":"SUCCESS","transaction_id":"4200"}`}
		}
		return providertest.Reply{Status: 404, Body: `{"code":"ORDER_NOT_EXIST"}`}
	})
	t.Cleanup(alipay.Close)
	t.Cleanup(wechat.Close)
	return append(startProviders(t).settings, "ALIPAY_URL="+alipay.URL, "WECHAT_URL="+wechat.URL, "RETRY_DELAY=50ms", "GATEWAY_PATIENCE=100ms")
}

func TestNoSuchTradeIsNotBelievedWhenPaidOrdersAreUnknownToo(t *testing.T) {
	t.Parallel()
	withoutPaid := strings.Replace(sampleshop.Recipe, "\npaid", "\n#paid", 1)
	for name, recipe := range map[string]string{"paid before ordertimeout came": sampleshop.Recipe, "paid through Pay": withoutPaid} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shoptest.New(t)
			if recipe == sampleshop.Recipe {
				s.Place(strings.Fields(paidKeys)...)
				s.Exec("UPDATE orders SET status = 1")
			} else {
				s.Checkout(strings.Fields(paidKeys), producer.After(time.Hour))
				for key := range strings.FieldsSeq(paidKeys) {
					s.Pay(key, "p"+key, producer.Accepted)
				}
			}
			s.Checkout([]string{"1", "2"}, producer.After(time.Second))
			settings := knowPaidOrders(t)
			wrong := append(slices.Clone(settings), "RECIPE="+shoptest.WriteFile(t, recipe+wrongReference))
			right := append(slices.Clone(settings), "RECIPE="+shoptest.WriteFile(t, recipe+rightReference))

			output, status := s.CLI(wrong, "check")
			if status == 0 || strings.Count(output, "knows none of 3 paid orders") != 2 {
				t.Errorf("check of the wrong reference, status %d:\n%s", status, output)
			}
			output, status = s.CLI(right, "check")
			if status != 0 || strings.Count(output, "knows the paid order") != 2 {
				t.Errorf("check of the right reference, status %d:\n%s", status, output)
			}

			process := s.Serve(wrong...)
			testservers.Eventually(t, "both orders to be decided", func() bool {
				return s.Count("SELECT COUNT(*) FROM ordertimeout_timers WHERE state IN ('parked', 'closed')") == 2
			})
			s.CheckBooks(0)
			if cause := s.Timer("1").Cause; !strings.Contains(cause, "trade.reference") {
				t.Errorf("the cause is %q", cause)
			}
			process.Stop()

			s.Serve(right...)
			s.CLI(right, "retry", "1")
			s.CLI(right, "retry", "2")
			s.Await(consumer.Closed, "1", "2")
			s.CheckBooks(2)
		})
	}
}
