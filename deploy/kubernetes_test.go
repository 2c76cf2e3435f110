package deploy

import (
	"errors"
	"io"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

type container struct {
	Image     string
	Args      []string
	Env       []struct{ Name, Value string }
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

func (c container) settings() (settings []string) {
	for _, variable := range c.Env {
		settings = append(settings, variable.Name+"="+variable.Value)
	}
	return settings
}

type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Replicas *int
		Template struct {
			Spec struct {
				Grace      string `yaml:"terminationGracePeriodSeconds"`
				Containers []container
			}
		}
		MinReplicas int                   `yaml:"minReplicaCount"`
		Target      struct{ Name string } `yaml:"scaleTargetRef"`
	}
}

// kustomize returns the example overlay's manifests by kind.
func kustomize(t *testing.T) map[string]manifest {
	t.Helper()
	manifests := map[string]manifest{}
	decoder := yaml.NewDecoder(strings.NewReader(run(t, "kustomize", "build", "kubernetes/example")))
	for {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return manifests
		}
		must(t, err)
		manifests[m.Kind] = m
	}
}

func TestKubernetesJobMigratesAndItsPodsPassTheirProbes(t *testing.T) {
	t.Parallel()
	manifests := kustomize(t)
	pod := manifests["Deployment"].Spec.Template.Spec
	migrate := manifests["Job"].Spec.Template.Spec.Containers[0]
	closer := pod.Containers[0]
	expectTimeToDrain(t, pod.Grace+"s")
	if migrate.Image != closer.Image {
		t.Errorf("the job runs %s, but the pods run %s", migrate.Image, closer.Image)
	}

	h := newHost(t)
	h.files["recipe.toml"] = manifests["ConfigMap"].Data["recipe.toml"]
	output(t, command(h.install(t, migrate.settings()), h.binary, migrate.Args...))
	port := h.serve(t, closer.settings(), closer.Args...)
	for _, p := range []probe{closer.Startup, closer.Liveness, closer.Readiness} {
		awaitOK(t, port, p.HTTPGet.Path)
	}
	h.expectClose(t, "1001")
}

func TestKEDAOwnsTheReplicaCountAndNeverScalesToZero(t *testing.T) {
	manifests := kustomize(t)
	deployment := manifests["Deployment"]
	scaling := manifests["ScaledObject"].Spec
	if deployment.Spec.Replicas != nil || scaling.MinReplicas < 1 || scaling.Target.Name != deployment.Metadata.Name {
		t.Fatalf("deployment %+v\nscaling %+v", deployment, scaling)
	}
}
