// Package webhook reaches a shop's own code over HTTP, in any language.
//
// A [Client] posts JSON to one URL, signed as Standard Webhooks. It can serve as
//   - the handler of events, through [Client.Deliver];
//   - the payment gateway, whose URL closes a trade ([Client.CloseTradeFor]);
//   - the shop's cancel code, whose URL closes an order ([Client.CancelOrder]).
//
// Status 429, or 503 with a Retry-After header, gives a [shop.RetryAfterError]
// of between a second and ten minutes. Redirects are not followed.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/httpcall"
	secrets "github.com/ordertimeout/ordertimeout/consumer/internal/engine/secret"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

// Why New refuses its arguments. Neither quotes them.
var (
	ErrURL    = errors.New("it is not an http:// or https:// URL")
	ErrSecret = errors.New(`it is not "whsec_" and a random key of 16 bytes or more in base64; make one with: echo whsec_$(openssl rand -base64 32)`)
)

// Client posts to one URL.
type Client struct {
	url    string
	signer *standardwebhooks.Webhook
	http   *http.Client
}

var (
	_ shop.RequestGateway = (*Client)(nil)
	_ shop.CancelCode     = (*Client)(nil)
)

// New returns a client for an endpoint. With an empty secret its requests are not signed.
func New(endpoint, secret string) (*Client, error) {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, ErrURL
	}
	client := &Client{url: endpoint, http: httpcall.NewClient(0)}
	if secret == "" {
		return client, nil
	}
	if secrets.CheckWebhookSecret(secret) != nil {
		return nil, ErrSecret
	}
	client.signer, err = standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, ErrSecret
	}
	return client, nil
}

// Deliver posts an event. Any 2xx status means that it has arrived.
func (c *Client) Deliver(ctx context.Context, event outbox.Event) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	answer, err := c.post(ctx, event.ID, body)
	if answer.OK() {
		return nil
	}
	return err
}

// CloseTrade is [Client.CloseTradeFor] with only the order's key.
func (c *Client) CloseTrade(ctx context.Context, key string) (shop.Trade, error) {
	return c.CloseTradeFor(ctx, shop.TradeRequest{Key: key})
}

// CloseTradeFor posts the request, and reads the answer as a [shop.Trade].
func (c *Client) CloseTradeFor(ctx context.Context, request shop.TradeRequest) (shop.Trade, error) {
	return c.ask[shop.Trade](ctx, request)
}

type cancelAnswer struct {
	Result shop.CancelResult `json:"result"`
}

// CancelOrder posts the request, and reads {"result":"closed"}, "paid" or "later".
func (c *Client) CancelOrder(ctx context.Context, request shop.CancelRequest) (shop.CancelResult, error) {
	answer, err := c.ask[cancelAnswer](ctx, request)
	if err != nil {
		return "", err
	}
	switch answer.Result {
	case shop.CancelClosed, shop.CancelPaid, shop.CancelLater:
		return answer.Result, nil
	default:
		return "", fmt.Errorf("the result %.40q is not closed, paid or later", answer.Result)
	}
}

func (c *Client) ask[Answer shop.Trade | cancelAnswer, Request shop.TradeRequest | shop.CancelRequest](ctx context.Context, request Request) (Answer, error) {
	var none Answer
	body, err := json.Marshal(request)
	if err != nil {
		return none, err
	}
	// Each call has a new id, so that a shop which drops repeated webhooks still answers.
	answer, err := c.post(ctx, "ask_"+rand.Text(), body)
	if err != nil {
		return none, err
	}
	var parsed Answer
	// A PHP file that was saved with a byte order mark prints it before the answer.
	if err := json.Unmarshal(bytes.TrimPrefix(answer.Body, []byte("\ufeff")), &parsed); err != nil {
		return none, fmt.Errorf(`the answer is not JSON like {"result":"closed"}: %w`, err)
	}
	return parsed, nil
}

func (c *Client) post(ctx context.Context, id string, body []byte) (httpcall.Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return httpcall.Answer{}, ErrURL
	}
	request.Header.Set("Content-Type", "application/json")
	if err := c.sign(request.Header, id, body); err != nil {
		return httpcall.Answer{}, err
	}
	answer, err := httpcall.Do(c.http, request)
	if answer.Status != 0 && !answer.OK() {
		return answer, fmt.Errorf("the answer has status %d", answer.Status)
	}
	return answer, err
}

func (c *Client) sign(header http.Header, id string, body []byte) error {
	if c.signer == nil {
		return nil
	}
	now := time.Now()
	signature, err := c.signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return nil
}
