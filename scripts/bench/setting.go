package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// describeSetting names the hardware, the servers and whatever else bears on the figures.
func (l *lab) describeSetting(ctx context.Context) ([]string, error) {
	var database string
	err := l.admin.WithContext(ctx).Raw(`SELECT CONCAT(IF(VERSION() LIKE '%MariaDB%', '', 'MySQL '), VERSION(), ': log_bin=', @@log_bin,
		', sync_binlog=', @@sync_binlog, ', innodb_flush_log_at_trx_commit=', @@innodb_flush_log_at_trx_commit,
		', buffer pool ', @@innodb_buffer_pool_size DIV 1048576, ' MiB')`).Scan(&database).Error
	if err != nil {
		return nil, fmt.Errorf("ask MySQL for its settings: %w", err)
	}
	info := l.redis.InfoMap(ctx)
	if err := info.Err(); err != nil {
		return nil, fmt.Errorf("ask Redis for its version: %w", err)
	}
	setting := []string{
		fmt.Sprintf("%d cores (%s) and %.0f GiB, shared by the servers, the closers and the load; %s %s/%s",
			runtime.NumCPU(), procField("cpuinfo", "model name"), procMiB("meminfo", "MemTotal")/1024, runtime.Version(), runtime.GOOS, runtime.GOARCH),
		database,
		fmt.Sprintf("RabbitMQ %s; Redis %s, aof_enabled=%s", l.broker.Properties["version"], info.Item("Server", "redis_version"), info.Item("Persistence", "aof_enabled")),
		fmt.Sprintf("A figure with a range is a median, with the least and the greatest of its runs (-runs %d, -other-runs %d). The books are checked after every run.", l.runs, l.otherRuns),
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ORDERTIMEOUT_") && !isTestVariable(name) {
			setting = append(setting, "Not at its default: "+name+" is set in the environment.")
		}
	}
	return setting, nil
}

func isTestVariable(variable string) bool { return strings.HasPrefix(variable, "ORDERTIMEOUT_TEST_") }

// procField reads a "name: value" line from a file under /proc, which only Linux has.
func procField(file, name string) string {
	text, _ := os.ReadFile("/proc/" + file)
	for line := range strings.Lines(string(text)) {
		if field, value, _ := strings.Cut(line, ":"); strings.TrimSpace(field) == name {
			return strings.TrimSpace(value)
		}
	}
	return "unknown"
}

// procMiB reads a size from a file under /proc, or 0 where there is none.
func procMiB(file, name string) float64 {
	kibibytes, _ := strconv.ParseFloat(strings.TrimSuffix(procField(file, name), " kB"), 64)
	return kibibytes / 1024
}
