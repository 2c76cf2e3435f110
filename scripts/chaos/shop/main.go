// Command shop is the fault run's shop, a process of its own so that it can be killed.
// As "storefront" it links the producer; as "closer" it is a consumer with Go code that can be made to panic.
package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	if err := run(); err != nil {
		slog.Error("cannot go on", "error", err)
		os.Exit(1)
	}
}

func setting(name string) string { return os.Getenv("ORDERTIMEOUT_" + name) }

func run() error {
	roles := map[string]func(context.Context, *gorm.DB) error{"storefront": runStorefront, "closer": runCloser}
	if len(os.Args) != 2 || roles[os.Args[1]] == nil {
		return errors.New("usage: shop storefront|closer")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	// SET GLOBAL read_only waits for a statement that waits for a row, whose holder it has stopped. Only a timeout ends that.
	dsn := setting("MYSQL_DSN") + "?interpolateParams=true&timeout=3s&readTimeout=15s&writeTimeout=15s&innodb_lock_wait_timeout=5"
	db, err := gorm.Open(mysql.Open(dsn), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		return err
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	pool.SetMaxIdleConns(24)
	return roles[os.Args[1]](ctx, db)
}

// serve answers in the background, and announces its address as the ordertimeout binary does.
func serve(mux *http.ServeMux, ready func(context.Context) error) error {
	mux.Handle("/metrics", promhttp.Handler())
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if err := ready(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	listener, err := net.Listen("tcp", setting("HTTP_ADDR"))
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr().String())
	go func() { slog.Error("stopped serving", "error", http.Serve(listener, mux)) }()
	return nil
}
