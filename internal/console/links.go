package console

import (
	"github.com/chutejobs/chute/internal/cloud"
	"github.com/chutejobs/chute/internal/job"
)

func storageLink(settings cloud.Settings, at job.Location) cloud.Link {
	browser := "storage/browser/_details"
	if at.IsFolder() {
		browser = "storage/browser"
	}
	return settings.Link(at.String(), settings.Project, browser, at.Bucket, at.Name)
}
