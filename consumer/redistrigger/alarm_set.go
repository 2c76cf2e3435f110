package redistrigger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Scores are milliseconds on the server's clock. Only spans of time cross the
// wire, so the clocks of the consumers do not matter.
const now = `local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
`

// claimScript claims what is due. First it puts back the claims whose lease has run out,
// and takes in what is due in the two sets of version 1.
var claimScript = redis.NewScript(now + `
local horizon = now + ARGV[1]
local lease = now + ARGV[2]
local limit = ARGV[3]
local function takeFrom(set, upTo)
  local found = redis.call('ZRANGEBYSCORE', set, '-inf', upTo, 'WITHSCORES', 'LIMIT', 0, limit)
  for i = 1, #found, 2 do
    redis.call('ZADD', KEYS[1], 'LT', found[i + 1], found[i])
    redis.call('ZREM', set, found[i])
  end
end
takeFrom(KEYS[2], now)
takeFrom(KEYS[3], horizon)
takeFrom(KEYS[4], now)
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', horizon, 'WITHSCORES', 'LIMIT', 0, limit)
if #due == 0 then return due end
local claims = {}
for i = 1, #due, 2 do
  claims[i] = math.ceil(lease)
  claims[i + 1] = due[i]
  due[i + 1] = tostring(math.max(0, math.ceil((due[i + 1] - now) * 1000)))
end
redis.call('ZADD', KEYS[2], unpack(claims))
redis.call('ZREMRANGEBYRANK', KEYS[1], 0, #due / 2 - 1)
return due`)

// applyScript gives up claims and sets alarms. Of two alarms for a key the earlier stands.
var applyScript = redis.NewScript(now + `
local changes = cjson.decode(ARGV[1])
if changes.release then redis.call('ZREM', KEYS[2], unpack(changes.release)) end
for _, alarm in ipairs(changes.arm or {}) do
  redis.call('ZADD', KEYS[1], 'LT', now + alarm.ms, alarm.key)
  if ARGV[2] ~= '' then
    redis.call('SET', ARGV[2] .. math.floor(now + alarm.ms), '', 'PX', math.max(1, math.floor(alarm.ms - ARGV[3])))
  end
end
return 0`)

// keyNames are the Redis keys of one database.
type keyNames struct {
	// due has the alarms by their time, and claimed has the claimed ones by the end of their lease.
	due, claimed string
	// filled exists once the timers that are older than these keys have their alarms in them.
	filled string
}

// alarmSet is the alarms of one database. The keys' names have a digest of the
// database's name, so that two databases with one prefix do not take each other's alarms.
type alarmSet struct {
	client redis.UniversalClient
	// prefix is in braces. That puts all the keys on one node of a Cluster, which a script needs.
	prefix string
	keys   atomic.Pointer[keyNames]
	// wakePrefix starts the keys that exist only to expire. It is empty if there are none.
	wakePrefix string
}

func newAlarmSet(client redis.UniversalClient, prefix, database string, keyExpiry bool) *alarmSet {
	set := &alarmSet{client: client, prefix: "{" + prefix + "}:"}
	set.use(database)
	if keyExpiry {
		set.wakePrefix = set.prefix + "wake:"
	}
	return set
}

// use turns to the keys of a database. It returns the keys that were in use, if those were others.
func (s *alarmSet) use(database string) (left *keyNames) {
	digest := sha256.Sum256([]byte(database))
	stem := s.prefix + hex.EncodeToString(digest[:8])
	next := keyNames{due: stem + ":due", claimed: stem + ":claimed", filled: stem + ":filled"}
	left = s.keys.Swap(&next)
	if left != nil && *left == next {
		return nil
	}
	return left
}

func (s *alarmSet) delete(ctx context.Context, keys *keyNames) error {
	return s.client.Unlink(ctx, keys.due, keys.claimed, keys.filled).Err()
}

func (s *alarmSet) isFilled(ctx context.Context) (bool, error) {
	found, err := s.client.Exists(ctx, s.keys.Load().filled).Result()
	return found > 0, err
}

func (s *alarmSet) markFilled(ctx context.Context) error {
	return s.client.Set(ctx, s.keys.Load().filled, "", 0).Err()
}

// scriptKeys are the scripts' KEYS. The last two are where version 1 keeps its alarms and claims.
func (s *alarmSet) scriptKeys() []string {
	keys := s.keys.Load()
	return []string{keys.due, keys.claimed, s.prefix + "due", s.prefix + "claimed"}
}

func (s *alarmSet) claim(ctx context.Context) ([]timers.Alarm, error) {
	pairs, err := claimScript.Run(ctx, s.client, s.scriptKeys(), lookAhead.Milliseconds(), lease.Milliseconds(), claimLimit).StringSlice()
	if err != nil {
		return nil, fmt.Errorf("claim alarms in Redis: %w", err)
	}
	due := make([]timers.Alarm, len(pairs)/2)
	for i := range due {
		micros, err := strconv.ParseInt(pairs[2*i+1], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("claim alarms in Redis: %w", err)
		}
		due[i] = timers.Alarm{Key: pairs[2*i], In: time.Duration(micros) * time.Microsecond}
	}
	return due, nil
}

// apply reports whether it set an alarm that should be claimed before the next poll.
func (s *alarmSet) apply(ctx context.Context, changes []change) (soon bool, err error) {
	type alarm struct {
		Key    string  `json:"key"`
		Millis float64 `json:"ms"`
	}
	var request struct {
		Release []string `json:"release,omitempty"`
		Arm     []alarm  `json:"arm,omitempty"`
	}
	for _, c := range changes {
		if c.release {
			request.Release = append(request.Release, c.key)
		}
		if c.at.IsZero() {
			continue
		}
		in := time.Until(c.at)
		request.Arm = append(request.Arm, alarm{Key: c.key, Millis: in.Seconds() * 1000})
		soon = soon || in < lookAhead
	}
	body, err := json.Marshal(request)
	if err != nil {
		return false, err
	}
	return soon, applyScript.Run(ctx, s.client, s.scriptKeys(), body, s.wakePrefix, lookAhead.Milliseconds()).Err()
}
