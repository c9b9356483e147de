package kubelet

import (
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

func TestAMountOptionThatGKECouldMisreadIsRefused(t *testing.T) {
	t.Parallel()
	for option, refused := range map[string]bool{
		"only-dir=a/b": false, "rename-dir-limit=5": false, "file-mode=777": false,
		"only-dir=a:b": true, "only-dir": true, "rename-dir-limit=many": true, "file-mode=888": true, "--implicit-dirs": true,
	} {
		expect.Equal(t, option+" is refused", applyOption(new(bucketVolume), option) != nil, refused)
	}
}
