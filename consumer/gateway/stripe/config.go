package stripe

import (
	"errors"
	"regexp"
	"strings"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/ordertimeout/ordertimeout/consumer/gateway"
	"github.com/ordertimeout/ordertimeout/consumer/gateway/internal/endpoint"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/httpcall"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

// Name is the provider's name in a recipe.
const Name = "stripe"

// defaultRate makes about 10 calls a second. Stripe allows 25 for each endpoint, and 25 in all in a sandbox.
const defaultRate = 5

var secretKey = regexp.MustCompile(`^[sr]k_\w+$`)

// Config is an account at Stripe.
type Config struct {
	// Key is a secret key, or a restricted one that may write Checkout Sessions and PaymentIntents.
	Key string
	// URL is https://api.stripe.com if empty.
	URL string
	// Rate is the most trades that all replicas together close in a second. Zero means 5.
	Rate int
}

// Gateway is a [shop.Gateway] for one account. It is safe for concurrent use.
type Gateway struct {
	client *stripego.Client
	rate   shop.Rate
}

// New checks the configuration, and makes no call. Its error is a [gateway.ConfigError].
// It leaves stripe-go's global settings alone.
func New(config Config) (*Gateway, error) {
	key := strings.TrimSpace(config.Key)
	if !secretKey.MatchString(key) {
		return nil, &gateway.ConfigError{Field: "Key", Err: errors.New("it must be a secret key (sk_…) or a restricted key (rk_…)")}
	}
	url, err := endpoint.URL("URL", config.URL, stripego.APIURL)
	if err != nil {
		return nil, err
	}
	rate, err := endpoint.Rate(Name, config.Rate, defaultRate)
	if err != nil {
		return nil, err
	}
	backends := stripego.NewBackendsWithConfig(&stripego.BackendConfig{
		URL:        &url,
		HTTPClient: httpcall.NewClient(0),
		// The closer asks again by itself, within the rate.
		MaxNetworkRetries: stripego.Int64(0),
		EnableTelemetry:   new(false),
		LeveledLogger:     &stripego.LeveledLogger{Level: stripego.LevelNull},
	})
	return &Gateway{client: stripego.NewClient(key, stripego.WithBackends(backends)), rate: rate}, nil
}
