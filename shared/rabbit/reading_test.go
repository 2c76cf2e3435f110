package rabbit_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func bodyOf(keys int, key string) string {
	return `{"keys":[` + strings.TrimSuffix(strings.Repeat(`"`+key+`",`, keys), ",") + `]}`
}

func TestAMessageIsReadUpToEachLimitAndRefusedPastIt(t *testing.T) {
	padded := func(size int) string { return bodyOf(1, "a") + strings.Repeat(" ", size-len(bodyOf(1, "a"))) }
	for limit, bodies := range map[string][2]string{
		"1048576":    {padded(rabbit.MaxMessageBytes), padded(rabbit.MaxMessageBytes + 1)},
		"1 to 10000": {bodyOf(rabbit.MaxMessageKeys, "a"), bodyOf(rabbit.MaxMessageKeys+1, "a")},
		"128":        {bodyOf(1, strings.Repeat("k", timers.MaxKeyBytes)), bodyOf(1, strings.Repeat("k", timers.MaxKeyBytes+1))},
	} {
		if _, err := rabbit.Decode([]byte(bodies[0])); err != nil {
			t.Errorf("at the limit of %s: %v", limit, err)
		}
		if _, err := rabbit.Decode([]byte(bodies[1])); err == nil || !strings.Contains(err.Error(), limit) {
			t.Errorf("past the limit of %s: got %v", limit, err)
		}
	}
}

func TestAFieldNameMayHaveAnyLetterCase(t *testing.T) {
	// A C# class, or a Go struct with no tags, gives "Keys".
	message, err := rabbit.Decode([]byte(`{"Keys":["a"]}`))
	if err != nil || !slices.Equal(message.Keys, []string{"a"}) {
		t.Errorf("got %+v, %v", message, err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"", "null", "[]", "\xff", bodyOf(2, "A1001"), `{"keys":["订单"],"misses":3}`, `{"keys":[null]}`, `{"keys":[1]}`,
		`{"keys":["\ud800"]}`, `{"KEYS":["a"],"keys":[]}`, `{"keys":["a"],"misses":256}`, strings.Repeat("[", 100),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		message, err := rabbit.Decode(body)
		if err != nil {
			if len(message.Keys) > 0 {
				t.Fatalf("a refused message has the keys %q", message.Keys)
			}
			return
		}
		if len(message.Keys) == 0 || slices.ContainsFunc(message.Keys, func(key string) bool { return timers.CheckKey(key) != nil }) {
			t.Fatalf("the keys %q were let through", message.Keys)
		}
		// The consumer sends on what it has read, when it is early.
		sent, err := json.Marshal(message)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := rabbit.Decode(sent); err != nil || !slices.Equal(again.Keys, message.Keys) || again.Misses != message.Misses {
			t.Fatalf("%+v came back as %+v, %v", message, again, err)
		}
	})
}
