package config

import (
	"regexp"
	"strings"

	"github.com/chutejobs/chute/internal/document"
)

// Batch is the Google Batch service of one region.
type Batch struct {
	// The region, such as us-central1.
	Region string `json:"region" jsonschema:"required"`
	// The zones of that region in which machines may start, such as us-central1-a. The default is all.
	Locations []string `json:"locations,omitempty"`
	// The machines' network, as projects/P/global/networks/N.
	Network string `json:"network,omitempty"`
	// The machines' subnetwork, as projects/P/regions/R/subnetworks/S.
	Subnetwork string `json:"subnetwork,omitempty"`
	// Gives machines no external address. It needs network and subnetwork.
	NoExternalAddress bool `json:"noExternalAddress,omitempty"`
	// The e-mail address of the account that jobs run as. The default is the installation's own for workloads.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// Further options for `docker run`.
	ContainerOptions string `json:"containerOptions,omitempty"`
}

var (
	networkForm    = regexp.MustCompile(`^projects/[^/]+/global/networks/[a-z0-9-]+$`)
	subnetworkForm = regexp.MustCompile(`^projects/[^/]+/regions/[a-z0-9-]+/subnetworks/[a-z0-9-]+$`)
	accountForm    = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.gserviceaccount\.com$`)
)

func (b *Batch) validate(at document.Place, errs *document.Errors) {
	if !regionForm.MatchString(b.Region) {
		errs.Add(at.Field("region"), "must be a region, such as us-central1, not %s", document.Quote(b.Region))
	}
	for i, location := range b.Locations {
		if !strings.HasPrefix(strings.TrimPrefix(location, "zones/"), b.Region+"-") && strings.TrimPrefix(location, "regions/") != b.Region {
			errs.Add(at.Field("locations").Index(i), "must be a zone of the region, such as %s-a, not %s", b.Region, document.Quote(location))
		}
	}
	checkForm(b.Network, networkForm, "projects/P/global/networks/N", at.Field("network"), errs)
	checkForm(b.Subnetwork, subnetworkForm, "projects/P/regions/R/subnetworks/S", at.Field("subnetwork"), errs)
	checkForm(b.ServiceAccount, accountForm, "NAME@PROJECT.iam.gserviceaccount.com", at.Field("serviceAccount"), errs)
	if b.NoExternalAddress && (b.Network == "" || b.Subnetwork == "") {
		errs.Add(at.Field("noExternalAddress"), "needs `network` and `subnetwork`")
	}
}
