package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// gatewayURL starts a gateway hook that answers at once, if the shape has one.
func (s *shop) gatewayURL() string {
	if !s.shape.gateway {
		return ""
	}
	return s.serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"result":"closed"}`) })
}

// serve returns the URL of a server that lasts as long as the shop.
func (s *shop) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	s.cleanup.add(func() error {
		server.Close()
		return nil
	})
	return server.URL
}

var hookClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxWorkers}}

// postKey is the usual design's call to the gateway, or to the shop's cancel code.
func postKey(url, key string) error {
	response, err := hookClient.Post(url, "application/json", strings.NewReader(`{"key":"`+key+`"}`))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the hook answered %s: %s", response.Status, body)
	}
	return err
}
