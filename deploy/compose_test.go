package deploy

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

// composeConfig reads no .env file of the developer's.
func composeConfig(t *testing.T, settings ...string) *exec.Cmd {
	t.Helper()
	file := filepath.Join(t.TempDir(), "env")
	write(t, file, "")
	return command(settings, "docker-compose", "--env-file", file, "--file", "compose.yaml", "config")
}

type composeService struct {
	Command         []string
	Environment     map[string]string
	StopGracePeriod string `yaml:"stop_grace_period"`
}

func (s composeService) settings() (settings []string) {
	for name, value := range s.Environment {
		settings = append(settings, name+"="+value)
	}
	return settings
}

func TestComposeFileIsValidAndItsSettingsCloseOrders(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	rendered := output(t, composeConfig(t,
		"ORDERTIMEOUT_MYSQL_DSN="+strings.TrimSpace(h.files["mysql-dsn"]),
		"ORDERTIMEOUT_API_TOKEN="+strings.TrimSpace(h.files["api-token"]),
		"ORDERTIMEOUT_RECIPE=/srv/shop/recipe.toml",
		"RABBITMQ_PASSWORD=example",
	))
	var project struct{ Services map[string]composeService }
	must(t, yaml.Unmarshal([]byte(rendered), &project))
	migrate := project.Services["migrate"]
	closer := project.Services["ordertimeout"]
	expectTimeToDrain(t, closer.StopGracePeriod)

	output(t, command(migrate.settings(), h.binary, migrate.Command...))
	closer.Environment["ORDERTIMEOUT_AMQP_URL"] = strings.TrimSpace(h.files["amqp-url"])
	h.serve(t, closer.settings(), closer.Command...)
	h.expectClose(t, "1001")
}

func TestComposeHasNoDefaultPassword(t *testing.T) {
	settings := []string{"ORDERTIMEOUT_MYSQL_DSN=a", "ORDERTIMEOUT_API_TOKEN=b", "ORDERTIMEOUT_RECIPE=/c", "RABBITMQ_PASSWORD="}
	message, err := composeConfig(t, settings...).CombinedOutput()
	if err == nil || !strings.Contains(string(message), "letters and digits") {
		t.Fatalf("error %v, output:\n%s", err, message)
	}
}
