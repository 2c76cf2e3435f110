package check

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"os"
	"reflect"
	"strings"

	"gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
)

const variablePrefix = "ORDERTIMEOUT_"

// DropUnreadable takes out of the environment each setting that cannot be
// read, so that the others can, and returns what was wrong with them.
func DropUnreadable() (faults []error) {
	for {
		_, err := settings.Load()
		wrong, is := errors.AsType[*settings.Error](err)
		if !is || os.Getenv(variablePrefix+wrong.Variable) == "" || os.Unsetenv(variablePrefix+wrong.Variable) != nil {
			return faults
		}
		faults = append(faults, err)
	}
}

// checkSettings builds what `run` would, without starting it, and returns the scope.
func (c *checker) checkSettings(ctx context.Context, faults []error) string {
	for _, name := range settings.Unknown() {
		c.note("settings", name+" is not a setting, and is ignored", "check its spelling in docs/settings.md")
	}
	scope, err := c.ServedScope()
	if wrong, is := errors.AsType[*settings.Error](err); is && wrong.Variable != "RECIPE" {
		faults = append(faults, err)
	}
	if c.HTTPAddr != "" {
		if _, err := net.ResolveTCPAddr("tcp", string(c.HTTPAddr)); err != nil {
			faults = append(faults, &settings.Error{Variable: "HTTP_ADDR", Err: err})
		}
	}
	// The consumer below is built without the recipe, so it would not miss the secret.
	if loaded, err := c.LoadRecipe(); err == nil && strings.TrimSpace(loaded.Order.CloseURL) != "" && c.WebhookSecret == "" {
		faults = append(faults, &settings.Error{Variable: "WEBHOOK_SECRET", Err: errors.New("it is not set, and order.close_url needs it")})
	}
	// Each setting that is refused is cleared, until the rest are accepted.
	for rest := *c.Settings; ; {
		err := build(ctx, rest)
		if err == nil {
			break
		}
		faults = append(faults, err)
		if wrong, is := errors.AsType[*settings.Error](err); !is || !clearSetting(&rest, wrong.Variable) {
			break
		}
	}
	for _, fault := range faults {
		c.problem("settings", fault.Error(), "correct it or leave it unset; docs/settings.md has every setting")
	}
	if len(faults) == 0 {
		c.ok("settings", "all are valid")
	}
	return scope
}

func build(ctx context.Context, s settings.Settings) error {
	// This pool is never used, so the settings are checked even if MySQL is down.
	pool, err := sql.Open("mysql", "")
	if err != nil {
		return err
	}
	defer pool.Close()
	db, err := gorm.Open(mysql.New(mysql.Config{Conn: pool, SkipInitializeWithVersion: true}), &gorm.Config{DisableAutomaticPing: true})
	if err != nil {
		return err
	}
	s.Scope = ""
	if _, err := s.NewConsumer(db, new(recipe.Shop), nil, quiet); err != nil {
		return err
	}
	// With a broker, a producer would declare its queues.
	s.AmqpURL = ""
	made, err := s.NewProducer(db, "", quiet)
	if err != nil {
		return err
	}
	return made.Shutdown(ctx)
}

// clearSetting reports whether there was anything to clear.
func clearSetting(s *settings.Settings, variable string) bool {
	if variable == "WEBHOOK_SECRET" && s.WebhookSecret == "" {
		variable = "WEBHOOK_URL"
	}
	if variable == "WEBHOOK_SECRET" {
		s.WebhookURL = ""
	}
	// A provider's settings work only together, so one that is cleared would be reported again as missing.
	if provider, _, _ := strings.Cut(variable, "_"); provider == "STRIPE" || provider == "ALIPAY" || provider == "WECHAT" {
		s.Providers = settings.Providers{}
		return true
	}
	if variable == "GATEWAY_URL" {
		s.GatewayRate = 0
	}
	name := strings.ReplaceAll(variable, "_", "")
	field := reflect.ValueOf(s).Elem().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
	if !field.IsValid() || field.IsZero() {
		return false
	}
	field.SetZero()
	return true
}
