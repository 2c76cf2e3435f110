package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
)

var closedTotal = regexp.MustCompile(`(?m)^ordertimeout_closed_total\{trigger="(\w+)"\} (\S+)$`)

// closesByTrigger sums the consumers' metrics, which tell how much of a drain the sweeper did.
func (s *shop) closesByTrigger(ctx context.Context) (map[string]float64, error) {
	closes := map[string]float64{}
	for _, p := range s.closers {
		if p.address == "" {
			continue
		}
		metrics, err := fetch(ctx, "http://"+p.address+"/metrics", s.lab.secret)
		if err != nil {
			return nil, fmt.Errorf("read a consumer's metrics: %w", err)
		}
		for _, match := range closedTotal.FindAllStringSubmatch(string(metrics), -1) {
			n, err := strconv.ParseFloat(match[2], 64)
			if err != nil {
				return nil, err
			}
			closes[match[1]] += n
		}
	}
	return closes, nil
}

func fetch(ctx context.Context, url, token string) (body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL.Path, response.Status)
	}
	return io.ReadAll(response.Body)
}
