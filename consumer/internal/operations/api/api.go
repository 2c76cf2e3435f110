// Package api is the HTTP API under /v1, and its OpenAPI document.
package api

import (
	"context"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

const (
	// maxBodyBytes has room for the most keys of the greatest length, each byte escaped.
	maxBodyBytes   = 1 << 20
	requestTimeout = 10 * time.Second
	documentPath   = "/v1/openapi"
)

// Config is what the API works with. Every field but Token is set.
type Config struct {
	Token  Token
	Scopes []Scope
	Tracer trace.Tracer
	Log    *slog.Logger
}

// Scope is what the API works with in one scope.
type Scope struct {
	Operator *operator.Operator
	Queues   operator.Queues
	Consumer *consumer.Consumer
}

type routes struct {
	Config
	Scope
	// covered is the scopes that status, pause and resume are about.
	covered operator.Scopes
	api     huma.API
}

func newRoutes(config Config, scope Scope, covered operator.Scopes) http.Handler {
	mux := keyedMux{ServeMux: http.NewServeMux()}
	r := routes{Config: config, Scope: scope, covered: covered, api: humago.New(mux, describeAPI())}
	r.addOrders()
	r.addPayments()
	r.addOperations()
	r.addMismatches()
	r.addQueues()
	return mux
}

// Handler serves every path under /v1/. Give it the request as it came: a ServeMux would clean a key such as "..".
func Handler(config Config) http.Handler {
	mux := newScopedMux(config)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		path := request.URL.Path
		if path != documentPath+".json" && path != documentPath+".yaml" {
			if refusal := config.Token.check(request); refusal != nil {
				w.Header().Set("WWW-Authenticate", "Bearer")
				refusal.write(w)
				return
			}
		}
		ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
		defer cancel()
		ctx = operator.WithLanguage(ctx, request.Header.Get("Accept-Language"))
		request = request.Clone(propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(request.Header)))
		// Every body is JSON, whatever `curl -d` calls it.
		request.Header.Set("Content-Type", "application/json")
		mux.ServeHTTP(w, request)
	})
}

func describeAPI() huma.Config {
	config := huma.DefaultConfig("ordertimeout", "1")
	config.Info.Description = "Schedules, pays and inspects the timers that close a shop's unpaid orders. Each call is a transaction of its own."
	// The docs page would load scripts from a CDN, and the hooks add a $schema to every body.
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.OpenAPIPath = documentPath
	config.OnAddOperation = append(config.OnAddOperation, documentScope)
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer", Description: "ORDERTIMEOUT_API_TOKEN"}}
	config.Security = []map[string][]string{{"token": {}}}
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshalStrictly}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	return config
}

// unmarshalStrictly refuses broken text and repeated fields. Huma's own decoder would
// mend them, which could make two payment ids one.
func unmarshalStrictly(body []byte, into any) error {
	return json.Unmarshal(body, into, json.MatchCaseInsensitiveNames(true))
}

type answer[T any] struct{ Body T }

// add registers an operation whose answer is the JSON of what handle returns.
func (r routes) add[In, Out any](method, path, id, summary string, handle func(context.Context, *In) (Out, error)) {
	operation := huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBodyBytes}
	operation.Middlewares = huma.Middlewares{refuseUnreadBody}
	huma.Register(r.api, operation, func(ctx context.Context, in *In) (*answer[Out], error) {
		ctx, span := r.Tracer.Start(ctx, method+" "+path, trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		out, err := handle(ctx, in)
		if err == nil {
			return &answer[Out]{Body: out}, nil
		}
		problem := problemOf(err)
		if problem.Status >= http.StatusInternalServerError && !errors.Is(ctx.Err(), context.Canceled) {
			span.SetStatus(codes.Error, problem.Code)
			r.Log.Warn("an API call failed", "operation", id, "error", err)
		}
		return nil, problem
	})
}
