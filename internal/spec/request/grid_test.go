package request_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/test/expect"
)

func TestAGridHasEveryCombinationAsText(t *testing.T) {
	tasks, err := request.ParseGrid([]string{"A=1e-3, 007", `B="x,y","",k=$(v)`})
	expect.NoError(t, err)
	var got []string
	for _, task := range tasks {
		got = append(got, task.Env["A"]+"|"+task.Env["B"])
	}
	expect.Equal(t, "tasks", got, []string{"1e-3|x,y", "1e-3|", "1e-3|k=$(v)", "007|x,y", "007|", "007|k=$(v)"})
}

func TestFaultsOfAGrid(t *testing.T) {
	var many string
	for i := range 300 {
		many += fmt.Sprint(i, ",")
	}
	many += "last"
	for want, grid := range map[string][]string{
		"has no values":           {"A"},
		"not a variable name":     {"learning-rate=1"},
		"is reserved":             {"CHUTE_A=1"},
		"an empty value":          {"A=1,2,"},
		"the value `1` twice":     {"A=1,1"},
		"a stray quote":           {`A={"a":1}`},
		"one line":                {"A=1\n2"},
		"A is given twice":        {"A=1", "A=2"},
		"181202 combinations":     {"A=" + many, "B=" + many, "C=1,2"},
		"than the limit of 48 Mi": {"A=" + many, "B=" + many, "C=" + strings.Repeat("x", 1000)},
	} {
		if _, err := request.ParseGrid(grid); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseGrid = %v, want an error with %q", err, want)
		}
	}
}

func TestAWorkdirCountsByItsDigestInAStepToo(t *testing.T) {
	fingerprint := func(day, digit string) string {
		req, err := request.Parse(
			"",
			fmt.Appendf(nil, "image: a\nsteps: {a: {script: x, workdir: 'gs://work/code/%s/a.tgz#sha256=%s'}}",
				day, strings.Repeat(digit, 64)),
		)
		expect.NoError(t, err)
		return req.Fingerprint()
	}
	expect.Equal(t, "the same on another day", fingerprint("1", "0") == fingerprint("2", "0"), true)
	expect.Equal(t, "the same with other code", fingerprint("1", "0") == fingerprint("1", "1"), false)
}

func TestAFunctionsCallCountsByItsContent(t *testing.T) {
	fingerprint := func(day int, arguments string) string {
		at := request.PlaceCall("work", []byte(arguments), time.Date(2026, time.May, day, 0, 0, 0, 0, time.UTC))
		req, err := request.Parse("", fmt.Appendf(nil, "{image: a, inputs: {CALL_CODE: %q, CALL_ARGUMENTS: %[1]q}}", at))
		expect.NoError(t, err)
		return req.Fingerprint()
	}
	expect.Equal(t, "the same on another day", fingerprint(1, "a") == fingerprint(2, "a"), true)
	expect.Equal(t, "the same with other arguments", fingerprint(1, "a") == fingerprint(1, "b"), false)
}

func TestAnInputThatOnlyLooksLikeACallCountsByItsAddress(t *testing.T) {
	for name, object := range map[string]string{"DATA": strings.Repeat("a", 64), "CALL_CODE": "monday.csv"} {
		req, err := request.Parse(
			"",
			fmt.Appendf(nil, "{image: a, inputs: {%s: gs://mine/code/calls/2026-05-01/%s}}", name, object),
		)
		expect.NoError(t, err)
		expect.Equal(t, name, req.Fingerprint(), job.Digest(req.JSON()))
	}
}

func TestGPUsPointToTheAccelerator(t *testing.T) {
	for fields, want := range map[string]string{
		"resources: {gpu: 1}": "use `accelerator`", "resources: {gpus: l4}": "use `accelerator`", "gpus: 2": "`resources.accelerator`",
	} {
		if _, err := request.Parse("", []byte("image: a\n"+fields)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: Parse = %v, want an error with %q", fields, err, want)
		}
	}
}
