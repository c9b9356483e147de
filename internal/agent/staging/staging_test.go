package staging

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
)

func FuzzAnObjectIsCopiedWithinItsFolder(f *testing.F) {
	for _, name := range []string{"a/b.txt", "../../x", "/a//./", "a\x00b", strings.Repeat("é", 200) + ".bam"} {
		f.Add("bucket", name)
	}
	f.Fuzz(func(t *testing.T, bucket, name string) {
		at, err := api.ParseLocation("gs://" + bucket + "/" + name)
		if err != nil {
			return
		}
		path := localPath("/job/in", at)
		if !strings.HasPrefix(path, "/job/in/") || path != filepath.Clean(path) {
			t.Errorf("%q is copied to %q", at, path)
		}
		for part := range strings.SplitSeq(path, "/") {
			if len(part) > maxFileName || strings.Contains(part, "\x00") {
				t.Errorf("no file can have the name %q", part)
			}
		}
		if !at.IsFolder() && filepath.Dir(path) != localPath("/job/in", at.Folder()) {
			t.Errorf("%q is copied to %q, away from its neighbours", at, path)
		}
	})
}
