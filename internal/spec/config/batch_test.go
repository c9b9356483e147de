package config_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/config"
)

func TestABatchTargetsTagsImageAndMountOptionsAreChecked(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		`networkTags: [Jobs]`: "networkTags[0]: must be up to 63 lower-case",
		`networkTags: [""]`:   "networkTags[0]: must be up to 63 lower-case",
		`networkTags: [a, a]`: "listed twice",
		`networkTags: [` + strings.Repeat("a, ", 64) + `a]`: "at most 64",
		`bootImage: debian-12`:                              "bootImage: must have the form",
		`mountOptions: ["-o rw"]`:                           "whether it is read-only",
		`mountOptions: ["--o=rw"]`:                          "whether it is read-only",
		`mountOptions: [rw]`:                                "whether it is read-only",
		`mountOptions: ["only-dir=/"]`:                      "what a mount shows",
		`mountOptions: ["config-file /etc/a.yaml"]`:         "cannot be set",
		`mountOptions: ["uid=1 -o rw"]`:                     "must be one gcsfuse option",
		`mountOptions: ["uid=1,rw"]`:                        "must be one gcsfuse option",
		`mountOptions: ["app-name="]`:                       "must be one gcsfuse option",
		`mountOptions: [""]`:                                "must be one gcsfuse option",
	} {
		_, err := config.Parse("", []byte("targets: [{name: us, batch: {region: us-central1, "+setting+"}}]"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: Parse = %v, want an error with %q", setting, err, want)
		}
	}
}
