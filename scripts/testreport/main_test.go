package main

import (
	"errors"
	"strings"
	"testing"
)

const events = `{"Action":"build-output","Output":"x.go:1: syntax error\n"}
{"Action":"output","Package":"a","Test":"TestSkip","Output":"no podman\n"}
{"Action":"skip","Package":"a","Test":"TestSkip"}
{"Action":"output","Package":"b","Test":"TestPass","Output":"noise\n"}
{"Action":"output","Package":"b","Test":"TestHang","Output":"waiting\n"}
{"Action":"output","Package":"b","Test":"TestPass","Output":"panic: timed out\n"}
{"Action":"pass","Package":"b","Test":"TestPass"}
{"Action":"output","Package":"a","Output":"PASS\n"}
{"Action":"output","Package":"a","Output":"ok a\n"}
{"Action":"pass","Package":"a"}
{"Action":"fail","Package":"b"}
{"Action":"skip","Package":"without-tests"}
`

func TestReportShowsFailuresAndSkipsOnly(t *testing.T) {
	var out strings.Builder
	if err := report(&out, strings.NewReader(events), false); err != nil {
		t.Fatal(err)
	}
	if want := "x.go:1: syntax error\nok a\nwaiting\npanic: timed out\n\nSkipped 1:\na\nno podman\n"; out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}

func TestStrictReportRefusesASkip(t *testing.T) {
	if err := report(new(strings.Builder), strings.NewReader(events), true); !errors.Is(err, errSkipped) {
		t.Errorf("got %v, want %v", err, errSkipped)
	}
}
