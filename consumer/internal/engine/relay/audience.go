package relay

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

// audience has the names of the receivers that take each type of event.
type audience map[outbox.Type][]string

func (a audience) add(kind outbox.Type, receiver string) {
	if !slices.Contains(a[kind], receiver) {
		a[kind] = append(a[kind], receiver)
	}
}

func (w *Writer) ownAudience() audience {
	own := audience{}
	for _, receiver := range w.Receivers {
		for _, kind := range receiver.Types {
			own.add(kind, receiver.Name)
		}
	}
	return own
}

func (w *Writer) audience() audience {
	if all := w.all.Load(); all != nil {
		return *all
	}
	return w.ownAudience()
}

// OwnReceivers describes this replica's receivers for the others. It is empty if there are none.
func (w *Writer) OwnReceivers() string {
	if len(w.Receivers) == 0 {
		return ""
	}
	// A map of strings can always be encoded.
	encoded, _ := json.Marshal(w.ownAudience())
	return string(encoded)
}

// AlsoWriteFor takes the OwnReceivers of the scope's replicas. So an event does not depend on which replica closed its order.
func (w *Writer) AlsoWriteFor(replicas []string) error {
	all := w.ownAudience()
	for _, encoded := range replicas {
		var theirs audience
		if err := json.Unmarshal([]byte(encoded), &theirs); err != nil {
			return fmt.Errorf("read another replica's receivers: %w", err)
		}
		for kind, receivers := range theirs {
			for _, receiver := range receivers {
				all.add(kind, receiver)
			}
		}
	}
	w.all.Store(&all)
	return nil
}

// Wants reports whether a receiver of any replica takes this kind of event.
func (w *Writer) Wants(kind outbox.Type) bool { return len(w.audience()[kind]) > 0 }
