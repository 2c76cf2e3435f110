package rabbit_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// scopes is a shared broker with a session for the test itself.
type scopes struct {
	t       *testing.T
	broker  *rabbit.Broker
	prefix  string
	session *rabbit.Session
}

func newScopes(t *testing.T) *scopes {
	url, prefix := testservers.RabbitMQ(t)
	broker, err := rabbit.ParseBroker(url)
	s := &scopes{t: t, prefix: prefix}
	s.must(err)
	s.broker = broker.Shared()
	s.session = s.connect("test")
	return s
}

func (s *scopes) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scopes) connect(purpose string) *rabbit.Session {
	session, err := s.broker.Connect(s.t.Context(), purpose)
	s.must(err)
	s.t.Cleanup(session.Close)
	return session
}

func (s *scopes) names(scope string) rabbit.Names {
	names, err := rabbit.NewNames(s.prefix, scope)
	s.must(err)
	return names
}

// publisher returns a function that sets an alarm on the one-second queue and waits for its confirm.
func (s *scopes) publisher(names rabbit.Names) (arm func(key string)) {
	publisher := rabbit.NewPublisher(s.broker, names, 0, slog.New(slog.NewTextHandler(s.t.Output(), nil)))
	var running sync.WaitGroup
	running.Go(func() { publisher.Run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
	return func(key string) {
		// The margin is for a slow first connection, which counts against the alarm's time.
		publisher.Offer(rabbit.Request{Key: key, In: 5 * time.Second})
		testservers.Eventually(s.t, "the confirm", func() bool { return publisher.Unsent() == 0 })
	}
}

func (s *scopes) expect(names rabbit.Names, want ...string) {
	s.t.Helper()
	var got []string
	testservers.Eventually(s.t, "alarms in "+names.Close(), func() bool {
		delivery, found, err := s.session.Get(names.Close(), true)
		s.must(err)
		if found {
			message, err := rabbit.Decode(delivery.Body)
			s.must(err)
			got = append(got, message.Keys...)
		}
		return !found && len(got) >= len(want)
	})
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.t.Errorf("%s got %q, want %q", names.Close(), got, want)
	}
}

func TestScopesOnOneLadderGetOnlyTheirOwnAlarms(t *testing.T) {
	t.Parallel()
	s := newScopes(t)
	all := []string{"", "receipt", "review", "wait", "shared"}
	for _, scope := range all {
		names := s.names(scope).OnSharedLadder()
		s.must(names.Declare(t.Context(), s.session, rabbit.Ladder...))
		s.publisher(names)("of " + scope)
	}
	for _, scope := range all {
		s.expect(s.names(scope), "of "+scope)
	}
	got := len(testservers.Queues(t, s.prefix))
	want := len(rabbit.Ladder) + 1 + 2*len(all)
	if got != want {
		t.Errorf("got %d queues, want %d", got, want)
	}
}

func TestAScopesOwnWaitQueuesStillDeliverBesideTheSharedOnes(t *testing.T) {
	t.Parallel()
	s := newScopes(t)
	own := s.names("web")
	s.must(own.Declare(t.Context(), s.session, rabbit.Ladder...))
	s.must(own.OnSharedLadder().Declare(t.Context(), s.session, rabbit.Ladder...))
	s.publisher(own)("own")
	s.publisher(own.OnSharedLadder())("shared")
	s.expect(own, "own", "shared")
}

func TestADeletedCloseQueueStallsNoOtherScope(t *testing.T) {
	t.Parallel()
	s := newScopes(t)
	gone := s.names("gone").OnSharedLadder()
	kept := s.names("kept").OnSharedLadder()
	s.must(gone.Declare(t.Context(), s.session, rabbit.Ladder...))
	armGone := s.publisher(gone)
	armGone("first")
	_, err := s.session.QueueDelete(gone.Close(), false, false, false)
	s.must(err)
	// A wait queue forwards 32 messages at a time.
	for i := range 40 {
		armGone(strconv.Itoa(i))
	}
	s.publisher(kept)("behind them")
	s.expect(kept, "behind them")
}

func TestSessionsWithOnePurposeShareAConnectionUntilTheLastLeaves(t *testing.T) {
	t.Parallel()
	s := newScopes(t)
	first := s.connect("consumer")
	second := s.connect("consumer")
	if first.Connection != second.Connection || first.Connection == s.connect("alarms").Connection {
		t.Fatal("connections are not shared by purpose")
	}
	first.Close()
	first.Close()
	s.must(second.Within(context.Background(), time.Minute, func() error { return second.Qos(1, 0, false) }))

	second.Drop()
	testservers.Eventually(t, "the connection to end", second.Connection.IsClosed)
	third := s.connect("consumer")
	s.must(third.Qos(1, 0, false))
	third.Close()
	if !third.Connection.IsClosed() {
		t.Error("the connection outlives its last session")
	}
}
