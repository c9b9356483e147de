package bucketcopy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"

	"cloud.google.com/go/storage"
	"github.com/google/renameio/v2"

	"github.com/chutejobs/chute/internal/job"
)

// caching keeps tasks that start together from all downloading the same program.
var caching sync.Mutex

// showsAgent reports whether the volume is the one from which a container runs the agent.
func (v Volume) showsAgent() bool { return v.ReadOnly && v.Folder+"/" == job.AgentFolder }

// linkCached gives the volume a hard link to a program, which is downloaded once for all tasks.
func (v Volume) linkCached(ctx context.Context, object *storage.ObjectAttrs, rel string) error {
	cached := filepath.Join(v.Cache, fmt.Sprintf("%x-%d", object.CRC32C, object.Generation))
	caching.Lock()
	defer caching.Unlock()
	_, err := os.Stat(cached)
	if errors.Is(err, fs.ErrNotExist) {
		err = v.download(ctx, object, cached)
	}
	if err == nil {
		err = v.storeFolder(path.Dir(rel))
	}
	if err != nil {
		return err
	}
	return os.Link(cached, filepath.Join(v.Source, rel))
}

func (v Volume) download(ctx context.Context, object *storage.ObjectAttrs, file string) error {
	reader, err := v.Bucket.Object(object.Name).Generation(object.Generation).NewReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	program, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(v.Cache, 0o700); err != nil {
		return err
	}
	// A process that forked now would hold the file open for writing, and Linux would refuse to run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return renameio.WriteFile(file, program, 0o555, renameio.IgnoreUmask())
}
