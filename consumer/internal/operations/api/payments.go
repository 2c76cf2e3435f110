package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// PaymentName is the part of a body that names a payment.
type PaymentName struct {
	PaymentID string `json:"payment_id" doc:"The gateway's one id of the payment, up to 255 bytes: Stripe's PaymentIntent id, Alipay's trade_no or WeChat Pay's transaction_id."`
}

type paymentInput struct {
	Keyed
	Body PaymentName
}

type detailedPaymentInput struct {
	Keyed
	Body struct {
		PaymentName
		operator.Details
	}
}

// Verdict is what became of a payment.
type Verdict struct {
	Key       string         `json:"key"`
	PaymentID string         `json:"payment_id"`
	Outcome   timers.Outcome `json:"outcome" enum:"accepted,duplicate,refund,untracked,reversed" doc:"On refund or reversed, leave the order alone. On any other, mark it paid where it is unpaid; if it then does not bear this payment, call reject."`
}

// Share is one order's part of a payment for several.
type Share struct {
	Key    string `json:"key"`
	Amount string `json:"amount" example:"12.50"`
}

type payOrdersInput struct {
	Body struct {
		PaymentName
		operator.Details
		Orders []Share `json:"orders" doc:"Up to 200. If amount is given, their amounts must add up to it."`
	}
}

// Verdicts is what became of a payment for several orders.
type Verdicts struct {
	Orders []Verdict `json:"orders" doc:"In the order asked for."`
	Owed   string    `json:"owed" doc:"The sum of the shares whose outcome is refund."`
}

type findPaymentsInput struct {
	Search string `query:"search" required:"true" maxLength:"255" doc:"A whole order key or payment id."`
}

// RefundSearch is the input that narrows the refunds.
type RefundSearch struct {
	Search string `query:"search" maxLength:"255" doc:"The start of an order key or of a payment id."`
}

type refundsInput struct {
	RefundSearch
	Paged
}

type csvFile struct {
	ContentType        string `header:"Content-Type"`
	ContentDisposition string `header:"Content-Disposition"`
	Body               []byte
}

func (r routes) addPayments() {
	r.add(http.MethodPost, orderPath+"/pay", "pay", "Decide between a payment and the close; call it before touching the order",
		func(ctx context.Context, in *detailedPaymentInput) (Verdict, error) {
			outcome, err := r.Operator.Pay(ctx, in.Key, in.Body.PaymentID, in.Body.Details)
			return Verdict{Key: in.Key, PaymentID: in.Body.PaymentID, Outcome: outcome}, err
		})
	r.add(http.MethodPost, orderPath+"/reject", "reject", "Record that the shop cannot take a payment, so that its refund is due",
		func(ctx context.Context, in *detailedPaymentInput) (operator.Payment, error) {
			return r.Operator.Reject(ctx, in.Key, in.Body.PaymentID, in.Body.Details)
		})
	r.add(http.MethodPost, orderPath+"/keep", "keep", "Accept a payment that was to be refunded; the shop revives the order", byPayment(r.Operator.Keep))
	r.add(http.MethodPost, orderPath+"/reverse", "reverse", "Record that a payment has bounced; the timer runs again", byPayment(r.Operator.Reverse))
	r.add(http.MethodPost, orderPath+"/settle", "settle", "Record that a refund has been paid back", byPayment(r.Operator.Settle))
	r.add(http.MethodPost, "/v1/payments", "pay-orders", "Decide one payment for several orders at once", r.payOrders)
	r.add(http.MethodGet, "/v1/payments", "payments", "Find payments of any outcome by order key or payment id",
		func(ctx context.Context, in *findPaymentsInput) (operator.FoundPayments, error) {
			return r.Operator.FindPayments(ctx, in.Search)
		})
	r.add(http.MethodGet, "/v1/refunds", "refunds", "List the refunds that are due",
		func(ctx context.Context, in *refundsInput) (operator.RefundPage, error) {
			return r.Operator.Refunds(ctx, in.Search, operator.Paging(in.Paged))
		})
	huma.Register(r.api, huma.Operation{
		Method:      http.MethodGet,
		Path:        "/v1/refunds.csv",
		OperationID: "refunds-csv",
		Summary:     "Export the refunds that are due, for a spreadsheet",
		Responses:   map[string]*huma.Response{"200": {Description: "The refunds", Content: map[string]*huma.MediaType{"text/csv": {}}}},
	}, r.exportRefunds)
}

func byPayment[Out any](call func(ctx context.Context, key, paymentID string) (Out, error)) func(context.Context, *paymentInput) (Out, error) {
	return func(ctx context.Context, in *paymentInput) (Out, error) { return call(ctx, in.Key, in.Body.PaymentID) }
}

func (r routes) payOrders(ctx context.Context, in *payOrdersInput) (Verdicts, error) {
	shares := make([]producer.Share, len(in.Body.Orders))
	for i, share := range in.Body.Orders {
		shares[i] = producer.Share(share)
	}
	split, err := r.Operator.PayOrders(ctx, in.Body.PaymentID, shares, in.Body.Details)
	verdicts := Verdicts{Owed: split.Owed}
	for _, share := range shares {
		verdicts.Orders = append(verdicts.Orders, Verdict{Key: share.Key, PaymentID: in.Body.PaymentID, Outcome: split.Outcomes[share.Key]})
	}
	return verdicts, err
}

func (r routes) exportRefunds(ctx context.Context, in *RefundSearch) (*csvFile, error) {
	body, err := r.Operator.RefundsCSV(ctx, in.Search)
	if err != nil {
		return nil, problemOf(err)
	}
	return &csvFile{ContentType: "text/csv; charset=utf-8", ContentDisposition: `attachment; filename="refunds.csv"`, Body: body}, nil
}
