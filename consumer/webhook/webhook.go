// Package webhook reaches a shop over HTTP, with requests signed as Standard
// Webhooks: to deliver events, and to have trades closed at its payment gateway.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

const maxAnswerBytes = 64 << 10

// Why New refuses its arguments. Neither quotes them.
var (
	ErrURL    = errors.New("it is not an http:// or https:// URL")
	ErrSecret = errors.New(`it is not "whsec_" and a key in base64; make one with: echo whsec_$(openssl rand -base64 32)`)
)

// Client posts to one URL.
type Client struct {
	url    string
	signer *standardwebhooks.Webhook
	http   *http.Client
}

// New returns a client for an endpoint. With an empty secret its requests are not signed.
func New(endpoint, secret string) (*Client, error) {
	if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, ErrURL
	}
	client := &Client{url: endpoint, http: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second},
		// A redirect would turn the POST into a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if secret != "" {
		var err error
		if client.signer, err = standardwebhooks.NewWebhook(secret); err != nil {
			return nil, ErrSecret
		}
	}
	return client, nil
}

// Deliver posts an event. Any 2xx status means that it has arrived.
func (c *Client) Deliver(ctx context.Context, event outbox.Event) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	_, err = c.post(ctx, event.ID, body)
	return err
}

// CloseTrade implements shop.Gateway: it posts {"key":"…"} and reads a shop.Trade.
func (c *Client) CloseTrade(ctx context.Context, key string) (shop.Trade, error) {
	body, err := json.Marshal(map[string]string{"key": key})
	if err != nil {
		return shop.Trade{}, err
	}
	answer, err := c.post(ctx, "ask_"+rand.Text(), body)
	if err != nil {
		return shop.Trade{}, err
	}
	var trade shop.Trade
	if err := json.Unmarshal(answer, &trade); err != nil {
		return shop.Trade{}, fmt.Errorf(`the answer is not JSON like {"result":"closed"}: %w`, err)
	}
	return trade, nil
}

func (c *Client) post(ctx context.Context, id string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, ErrURL
	}
	request.Header.Set("Content-Type", "application/json")
	if c.signer != nil {
		now := time.Now()
		signature, err := c.signer.Sign(id, now, body)
		if err != nil {
			return nil, err
		}
		request.Header.Set(standardwebhooks.HeaderWebhookID, id)
		request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	response, err := c.http.Do(request)
	if err != nil {
		// The outer error quotes the URL, which may hold a token.
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("the answer has status %d", response.StatusCode)
	}
	return answer, err
}
