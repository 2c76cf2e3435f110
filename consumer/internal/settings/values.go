package settings

import (
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// tidy takes off what editors and env files put around a value.
func tidy(value string) string { return strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")) }

// Text is a string.
type Text string

// Decode implements envconfig.Decoder.
func (t *Text) Decode(value string) error {
	*t = Text(tidy(value))
	return nil
}

// Duration is a span of time, and whether one was given.
type Duration struct {
	Value time.Duration
	Given bool
}

// Decode implements envconfig.Decoder.
func (d *Duration) Decode(value string) (err error) {
	d.Given = tidy(value) != ""
	if d.Given {
		d.Value, err = ParseDuration(value)
	}
	return err
}

// twoNumbers finds the likes of "1 30m", which would be 130m without its space.
var twoNumbers = regexp.MustCompile(`\d +\d`)

// ParseDuration reads a span of time as people type it: 90s, 1h 30m, 30M, 7d.
func ParseDuration(value string) (time.Duration, error) {
	text := strings.ToLower(strings.ReplaceAll(tidy(value), " ", ""))
	var days uint64
	var err error
	if count, rest, has := strings.Cut(text, "d"); has {
		days, err = strconv.ParseUint(count, 10, 16)
		text = "0s" + rest
	}
	span, spanErr := time.ParseDuration(text)
	span += time.Duration(days) * 24 * time.Hour
	if err != nil || spanErr != nil || span < 0 || twoNumbers.MatchString(value) {
		return 0, fmt.Errorf("%q is not a span of time such as 500ms, 90s, 30m, 1h30m or 7d", tidy(value))
	}
	return span, nil
}

// Moment is a point in time. It is zero if none was given.
type Moment struct {
	Value time.Time
}

// Decode implements envconfig.Decoder.
func (m *Moment) Decode(value string) (err error) {
	text := tidy(value)
	if text == "" {
		return nil
	}
	if m.Value, err = time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err != nil {
		return fmt.Errorf("%q is not a time with its zone, such as 2027-01-05T03:30:00+08:00", text)
	}
	return nil
}

// Count is a whole number from 1 up.
type Count int

// Decode implements envconfig.Decoder.
func (c *Count) Decode(value string) error {
	value = tidy(value)
	if value == "" {
		return nil
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number from 1 up", value)
	}
	*c = Count(n)
	return nil
}

// Switch is on or off.
type Switch bool

// Decode implements envconfig.Decoder.
func (s *Switch) Decode(value string) error {
	switch strings.ToLower(tidy(value)) {
	case "true", "on", "yes", "1":
		*s = true
	case "false", "off", "no", "0", "":
		*s = false
	default:
		return fmt.Errorf("%q is not true or false", tidy(value))
	}
	return nil
}

// Level is the least level of what is logged.
type Level slog.Level

// Decode implements envconfig.Decoder.
func (l *Level) Decode(value string) error {
	value = tidy(value)
	if value != "" && (*slog.Level)(l).UnmarshalText([]byte(value)) != nil {
		return fmt.Errorf("%q is not debug, info, warn or error", value)
	}
	return nil
}
