package infra_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chutejobs/chute/test/harness"
	"github.com/chutejobs/chute/test/infra"
)

// localRoot takes the script's variables and needs no provider. Its one resource fails a given number of times.
const localRoot = `
variable "project" {}
variable "region" {}
variable "config_file" {}
variable "source_archive" {}

resource "terraform_data" "function" {
  provisioner "local-exec" {
    command = "echo create >>\"$CALLS\"; n=0; [ ! -e tries ] || read n <tries; echo $((n + 1)) >tries; [ $n -ge %d ]"
  }
}
`

// withRealTofu returns a checkout whose script runs OpenTofu itself, and the variables for that.
func withRealTofu(t *testing.T, failures int) (checkout, []string) {
	c := newCheckout(t)
	c.write("infra/root/main.tf", fmt.Sprintf(localRoot, failures))
	return c, []string{"PROJECT=acme-prod", "TF=" + infra.Tofu(t), "TF_CLI_CONFIG_FILE=" + os.DevNull, "HOME=" + c.dir}
}

func TestOpenTofuTakesEachActionWithApproval(t *testing.T) {
	c, variables := withRealTofu(t, 0)
	for _, step := range []struct{ action, want string }{
		{"plan", "1 to add"}, {"apply", "1 added"}, {"destroy", "1 destroyed"},
	} {
		output, _, err := c.run("APPROVE=1 scripts/deploy.sh "+step.action, variables...)
		if err != nil {
			t.Fatalf("%s: %v\n%s", step.action, err, output)
		}
		harness.Contains(t, output, step.want)
	}
}

func TestAFailedApplyIsTriedOnceMore(t *testing.T) {
	for name, test := range map[string]struct {
		script                  string
		failures, tries, pauses int
		deployed                bool
	}{
		"and then succeeds":            {"APPROVE=1 scripts/deploy.sh", 1, 2, 1, true},
		"and no more":                  {"APPROVE=1 scripts/deploy.sh", 2, 2, 1, false},
		"only if that is approved too": {"echo yes | scripts/deploy.sh", 1, 1, 1, false},
		"but a declined one is not":    {"echo no | scripts/deploy.sh", 0, 0, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			c, variables := withRealTofu(t, test.failures)
			output, calls, err := c.run(test.script, variables...)
			if (err == nil) != test.deployed || strings.Contains(calls, "chute doctor") != test.deployed ||
				strings.Count(calls, "\ncreate") != test.tries || strings.Count(calls, "sleep") != test.pauses {
				t.Errorf("got %v after:\n%s%s", err, calls, output)
			}
		})
	}
}
