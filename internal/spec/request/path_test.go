package request_test

import (
	"path"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/request"
)

func TestParsePathReads(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]request.Path{
		"gs://data":              {Bucket: "data"},
		"gs://data/":             {Bucket: "data"},
		"gs://my.data_1/a/b/":    {Bucket: "my.data_1", Object: "a/b/"},
		"gs://data/a b%20#?*[é]": {Bucket: "data", Object: "a b%20#?*[é]"},
		"a.txt":                  {Object: "a.txt"},
		"12:30.txt":              {Object: "12:30.txt"},
		"./out/":                 {Object: "out/"},
		".":                      {},
		"./":                     {},
	} {
		if got, err := request.ParsePath(text); err != nil || got != want {
			t.Errorf("ParsePath(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestParsePathRefuses(t *testing.T) {
	t.Parallel()
	for want, texts := range map[string][]string{
		"is neither gs://":      {"", "/tmp/a", "s3://data/a", "GS://data/a", "gs:/data/a", "gs:data", "C:/data", `C:\data\a.txt`, "~/a.txt"},
		"is not a bucket name":  {"gs://", "gs://ab/c", "gs://Data/a", "gs://a..b/c", "gs://" + strings.Repeat("a", 64)},
		"empty segment":         {"gs://data//", "gs://data/a//b", ".//"},
		"name the place":        {"..", "../a", "a/./b", "gs://data/a/../b"},
		"line break":            {"gs://data/a\n"},
		"limit is 1024":         {strings.Repeat("a/", 513)},
		"limit for a file name": {strings.Repeat("a", 256)},
	} {
		for _, text := range texts {
			if _, err := request.ParsePath(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("ParsePath(%.80q) = %v, want an error with %q", text, err, want)
			}
		}
	}
}

func FuzzPathsStayUnderTheirMountPoint(f *testing.F) {
	for _, seed := range []string{"gs://data/a/b/", "./a", ".", "a/../b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := request.ParsePath(text)
		if mounted := strings.TrimSuffix("/mnt/"+p.Object, "/"); err == nil && path.Clean(mounted) != mounted {
			t.Errorf("ParsePath(%q) = %+v, which is mounted at %q", text, p, path.Clean(mounted))
		}
	})
}
