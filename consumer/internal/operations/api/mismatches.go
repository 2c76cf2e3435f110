package api

import (
	"context"
	"net/http"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

// Dismissed is how many mismatches were dismissed.
type Dismissed struct {
	Dismissed int `json:"dismissed"`
}

func (r routes) addMismatches() {
	r.add(http.MethodGet, "/v1/mismatches", "mismatches", "List the orders on which the shop and our records disagree, each with its remedy",
		func(ctx context.Context, in *Paged) (operator.MismatchPage, error) {
			return r.Operator.Mismatches(ctx, operator.Paging(*in))
		})
	r.add(http.MethodGet, orderPath+"/records", "records", "Read an order's timeline, payments and mismatches, even if it has no timer", byKey(r.Operator.Records))
	r.add(http.MethodPost, orderPath+"/dismiss", "dismiss", "Record that a person has dealt with an order's mismatches",
		func(ctx context.Context, in *Keyed) (Dismissed, error) {
			dismissed, err := r.Operator.Dismiss(ctx, in.Key)
			return Dismissed{Dismissed: dismissed}, err
		})
}
