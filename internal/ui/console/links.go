package console

import (
	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
)

func storageLink(settings gcp.Settings, at api.Location) gcp.Link {
	browser := "storage/browser/_details"
	if at.IsFolder() {
		browser = "storage/browser"
	}
	return settings.Link(at.String(), settings.Project, browser, at.Bucket, at.Name)
}
