package rabbit

import (
	"encoding/json/v2"
	"fmt"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Limits on a message that is read. Past them it is parked.
const (
	MaxMessageBytes = 1 << 20
	MaxMessageKeys  = 10_000
)

// sentMessageBytes caps the keys of a message that we send, and so the memory of a consumer's prefetch.
const sentMessageBytes = 4 << 10

// CauseHeader says why a message is in the parked queue.
const CauseHeader = "x-ordertimeout-cause"

// Message says "look at these keys".
type Message struct {
	Keys []string `json:"keys"`
	// Misses counts the earlier arrivals at which these keys had no timer.
	Misses uint8 `json:"misses,omitempty"`
}

// Decode reads a message body, or says why it is not one of ours.
func Decode(body []byte) (Message, error) {
	if len(body) > MaxMessageBytes {
		return Message{}, fmt.Errorf("the body has %d bytes; the limit is %d", len(body), MaxMessageBytes)
	}
	var message Message
	if err := json.Unmarshal(body, &message, json.MatchCaseInsensitiveNames(true)); err != nil {
		return Message{}, fmt.Errorf(`the body is not UTF-8 JSON like {"keys":["A1001"]}: %w`, err)
	}
	if n := len(message.Keys); n == 0 || n > MaxMessageKeys {
		return Message{}, fmt.Errorf("the body has %d keys; it must have 1 to %d", n, MaxMessageKeys)
	}
	for _, key := range message.Keys {
		if err := timers.CheckKey(key); err != nil {
			return Message{}, err
		}
	}
	return message, nil
}
