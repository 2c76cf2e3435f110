package stripe

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

var (
	errUnknownStatus = errors.New("the answer has the unknown status")
	errNotTheAPI     = errors.New("stripe: the answer is cut short, or is not in the form of the API")
	// secrets matches API keys, which Stripe quotes in part, and client secrets.
	secrets = regexp.MustCompile(`[sr]k_(live|test)_[\w*]+|_secret_\w+`)
)

func unknownStatus[Status ~string](status Status) error {
	return fmt.Errorf("%w %.40q", errUnknownStatus, status)
}

func isTooMany(err error) bool {
	_, tooMany := errors.AsType[*shop.RetryAfterError](err)
	return tooMany
}

// isMissing reports that Stripe has no such object.
func isMissing(err error) bool {
	refusal, ok := errors.AsType[*stripego.Error](err)
	return ok && refusal.HTTPStatusCode == http.StatusNotFound && refusal.Code == stripego.ErrorCodeResourceMissing
}

// withoutSecrets rewrites an error of stripe-go, which may hold a whole intent with its client secret.
func withoutSecrets(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*stripego.Error](err); ok {
		code := cmp.Or(string(refusal.Code), string(refusal.Type))
		return fmt.Errorf("stripe: it answers %d %.60q: %.300q", refusal.HTTPStatusCode, code, secrets.ReplaceAllString(refusal.Msg, "…"))
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("stripe: %w", failure.Err)
	}
	if errors.Is(err, errUnknownStatus) {
		return fmt.Errorf("stripe: %w", err)
	}
	return errNotTheAPI
}
