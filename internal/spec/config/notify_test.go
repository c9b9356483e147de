package config_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/config"
)

func TestFaultyNotifyEntries(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		`urlSecret: s`:              "must say what to send",
		`on: [faild], urlSecret: s`: "failed",
		`on: [failed]`:              "needs either `url` or `urlSecret`",
		`on: [failed], url: "https://a.test", urlSecret: s`: "needs either `url` or `urlSecret`",
		`on: [failed], url: "a.test/t0ken"`:                 "must be an address",
		`on: [failed], url: "https://me:t0ken@a.test"`:      "holds credentials",
		`on: [failed], urlSecret: "https://a.test/t0ken"`:   "must be a secret's name",
		`on: [failed], urlSecret: s, queue: web`:            "there is no queue",
		`on: [failed], urlSecret: s, rule: photos`:          "there is no rule",
		`on: [failed], urlSecret: s, format: teams`:         "is unknown",
		`on: [failed], urlSecret: s, digest: 2d`:            "at most 1d",
	} {
		_, err := config.Parse("chute.yaml", []byte("notify: [{name: ops, "+fields+"}]"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "t0ken") {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}
