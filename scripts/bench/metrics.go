package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

var closedTotal = regexp.MustCompile(`(?m)^ordertimeout_closed_total\{trigger="(\w+)"\} (\S+)$`)

// closesByTrigger sums the consumers' metrics, which tell how much of a drain the sweeper did.
func (s *shop) closesByTrigger(ctx context.Context) (map[string]float64, error) {
	closes := map[string]float64{}
	for _, p := range s.closers {
		if p.address == "" {
			continue
		}
		metrics, err := s.request(ctx, http.MethodGet, "http://"+p.address+"/metrics", "")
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

func (s *shop) request(ctx context.Context, method, url, body string) (answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.lab.secret)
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
