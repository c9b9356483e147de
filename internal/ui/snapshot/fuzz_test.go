package snapshot_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/agent/staging"
	"github.com/chutejobs/chute/internal/ui/snapshot"
	"github.com/chutejobs/chute/test/expect"
)

func FuzzAFileArrivesWholeOrIsSaidToBeLeftOut(f *testing.F) {
	f.Add("src/main.py", "print()", "src", "*.log")
	f.Add("data/é \n", "", "../x", "\ufeffdata/**\r\n!data/keep\r\n")
	f.Add(strings.Repeat("long/", 40)+"\xff", "\x00", ".", "[a-\n\\")
	f.Fuzz(func(t *testing.T, name, content, target, ignore string) {
		folder := folderWith(t, map[string]string{snapshot.ChuteIgnore: ignore})
		root, err := os.OpenRoot(folder)
		expect.NoError(t, err)
		defer root.Close()
		name = filepath.Clean(name)
		if root.MkdirAll(filepath.Dir(name), 0o755) != nil || root.WriteFile(name, []byte(content), 0o644) != nil ||
			root.Symlink(target, "link") != nil || len(name) > 1000 {
			return
		}
		taken, err := snapshot.Take(folder)
		if err != nil {
			if !strings.Contains(err.Error(), "ignore") {
				t.Errorf("Take: %v", err)
			}
			return
		}
		archive, copied := filepath.Join(t.TempDir(), "workdir.tar.gz"), t.TempDir()
		expect.NoError(t, os.WriteFile(archive, taken.Archive, 0o600))
		expect.NoError(t, staging.Unpack(archive, copied))

		isIgnored := slices.ContainsFunc(taken.Ignored, func(ignored string) bool {
			return ignored == name || strings.HasSuffix(ignored, "/") && strings.HasPrefix(name, ignored)
		})
		if got, err := os.ReadFile(
			filepath.Join(copied, name),
		); isIgnored != (err != nil) ||
			!isIgnored && string(got) != content {
			t.Errorf("%q arrives as %q (%v), and %q are ignored", name, got, err, taken.Ignored)
		}
		isLeftOut := slices.Contains(taken.Ignored, "link") ||
			slices.ContainsFunc(
				taken.Warnings,
				func(warning string) bool { return strings.HasPrefix(warning, "link is left out") },
			)
		if got, _ := os.Readlink(
			copied + "/link",
		); isLeftOut != (got == "") ||
			!isLeftOut && (got != target || !filepath.IsLocal(got)) {
			t.Errorf("the link to %q arrives as %q, with the warnings %q", target, got, taken.Warnings)
		}
	})
}
