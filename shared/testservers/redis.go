package testservers

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Redis returns the shared server's URL and a unique key prefix. Keys that contain it are deleted when the test ends.
func Redis(t testing.TB) (url, prefix string) {
	t.Helper()
	url, prefix, remove, err := NewRedisPrefix(t.Context())
	must(t, err)
	cleanUp(t, remove)
	return url, prefix
}

// NewRedisPrefix is [Redis] outside a test. remove deletes the prefix's keys.
func NewRedisPrefix(ctx context.Context) (url, prefix string, remove func() error, err error) {
	url, err = lookup(RedisVariable)
	if err != nil {
		return "", "", nil, err
	}
	options, err := redis.ParseURL(url)
	if err != nil {
		// The parser's own error may quote the password.
		return "", "", nil, fmt.Errorf("%s is not a Redis URL", RedisVariable)
	}
	client := redis.NewClient(options)
	if err := client.Ping(ctx).Err(); err != nil {
		return "", "", nil, errors.Join(fmt.Errorf("reach the server in %s: %w", RedisVariable, err), client.Close())
	}
	prefix = UniqueName()
	return url, prefix, func() error {
		return errors.Join(deleteKeys(context.WithoutCancel(ctx), client, "*"+prefix+"*"), client.Close())
	}, nil
}

func deleteKeys(ctx context.Context, client *redis.Client, pattern string) error {
	keys := client.Scan(ctx, 0, pattern, 1000).Iterator()
	for key := range keys.Vals(ctx) {
		if err := client.Unlink(ctx, key).Err(); err != nil {
			return err
		}
	}
	return keys.Err()
}
