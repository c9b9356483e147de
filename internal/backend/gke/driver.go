package gke

import (
	"encoding/json"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Name is the driver's, in chute.yaml and in records.
const Name = "gke"

func init() { backend.Register(driver{}) }

var (
	_ backend.Watcher  = (*Backend)(nil)
	_ backend.Surveyor = (*Backend)(nil)
)

type driver struct{}

func (driver) NewConfig() config.TargetSettings { return new(Config) }
func (driver) NewTarget() job.TargetSettings    { return new(Target) }
func (driver) NewMachine() job.MachineSettings  { return new(Pod) }

func (driver) Open(clients *gcp.Clients) backend.Client {
	if clients.Settings.IsLocal() {
		return New(clients.Settings.Installation, NoGoogle())
	}
	return New(clients.Settings.Installation, DefaultGoogle())
}

var secretKeyForm = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?/[\w.-]+$`)

func (driver) CheckSecret(reference string) error {
	return config.CheckForm(reference, secretKeyForm, "NAME/KEY")
}

func (driver) Platform(machine job.Machine) container.Platform { return platformOf(machine) }

func (driver) Plan(run job.Run, settings gcp.Settings) ([]json.RawMessage, error) {
	built := Build(run, settings.Installation)
	var objects []metav1.Object
	for _, object := range built.Jobs {
		objects = append(objects, object)
	}
	if built.PodGroup != nil {
		objects = append(objects, built.PodGroup)
	}
	if built.Service != nil {
		objects = append(objects, built.Service)
	}
	var plan []json.RawMessage
	for _, object := range objects {
		encoded, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		plan = append(plan, encoded)
	}
	return plan, nil
}

func (driver) Links(run job.Run, settings gcp.Settings) (links []gcp.Link) {
	target := TargetOf(run.Target)
	// Only a GKE cluster has a name, which is projects/P/locations/L/clusters/C.
	parts := strings.Split(target.Name, "/")
	for _, name := range JobNames(run) {
		link := gcp.Link{Text: name}
		if len(parts) == 6 {
			project, location, cluster := parts[1], parts[3], parts[5]
			link = settings.Link(name, project, "kubernetes/job", location, cluster, target.Namespace, name, "details")
		}
		links = append(links, link)
	}
	return links
}
