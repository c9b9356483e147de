package dev

import (
	"context"
	"os"
	"path/filepath"
)

// gcloudFolder takes the place of the user's own gcloud configuration and credentials.
const gcloudFolder = "gcloud-local"

// gcloudEnvironment points gcloud at the stand-ins; it ignores the variables of
// Google's client libraries. Without credentials, a command for any other
// service can neither read nor change a real project.
func (in *Installation) gcloudEnvironment() map[string]string {
	return map[string]string{
		"CLOUDSDK_CONFIG":                                 in.path(gcloudFolder),
		"CLOUDSDK_ACTIVE_CONFIG_NAME":                     "default",
		"CLOUDSDK_CORE_PROJECT":                           Project,
		"CLOUDSDK_AUTH_DISABLE_CREDENTIALS":               "true",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE":         in.Settings.Emulators.Storage + "/storage/v1/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_PUBSUB":          in.URL + pubSubPath + "/",
		"CLOUDSDK_CORE_CHECK_GCE_METADATA":                "false",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING":           "true",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
	}
}

// resetGcloud has gcloud forget its unfinished uploads, which it would resume at the last run's port.
func (in *Installation) resetGcloud(context.Context) error {
	return os.RemoveAll(filepath.Join(in.path(gcloudFolder), "surface_data", "storage", "tracker_files"))
}
