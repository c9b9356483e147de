package bucketcopy

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/internal/backend/container"
)

const (
	// The metadata by which gcsfuse knows an object for a symbolic link.
	linkTargetKey = "gcsfuse_symlink_target"
	isLinkKey     = "goog-reserved-file-is-symlink"

	// maxCompanions keeps the job for part.0001 from getting a copy of every other part.
	maxCompanions = 32
)

// Fetch adds to a filled volume what further variables point at.
func (v Volume) Fetch(ctx context.Context, env map[string]string) error {
	for name, value := range env {
		if rel, inside := v.Rel(value); inside && v.Bucket != nil && !strings.HasPrefix(name, container.MkdirPrefix) {
			if err := v.fetch(ctx, rel); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetch copies the object at rel or, if there is none, those in the folder of that name.
func (v Volume) fetch(ctx context.Context, rel string) error {
	name := path.Join(v.Folder, rel)
	if rel == "." {
		return v.fetchFolder(ctx, name)
	}
	object, err := v.Bucket.Object(name).Attrs(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return v.fetchFolder(ctx, name)
	}
	if err != nil {
		return err
	}
	if err := v.fetchObject(ctx, object); err != nil || !v.ReadOnly {
		return err
	}
	return v.fetchCompanions(ctx, name)
}

func (v Volume) fetchFolder(ctx context.Context, name string) error {
	objects := v.Bucket.Objects(ctx, &storage.Query{Prefix: strings.TrimPrefix(name+"/", "./")})
	for {
		object, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := v.fetchObject(ctx, object); err != nil {
			return err
		}
	}
}

// fetchCompanions copies the files that programs look for beside an input: a.bai
// and a.bam.bai for a.bam. If too many share the stem, it needs the whole name.
func (v Volume) fetchCompanions(ctx context.Context, name string) error {
	companions, err := v.listBeside(ctx, stem(name)+".")
	if err == nil && len(companions) > maxCompanions {
		companions, err = v.listBeside(ctx, name+".")
	}
	if err != nil {
		return err
	}
	for _, object := range companions[:min(len(companions), maxCompanions)] {
		if err := v.fetchObject(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// stem drops a name's extension, and that of gzip after it.
func stem(name string) string {
	name = strings.TrimSuffix(name, ".gz")
	return strings.TrimSuffix(name, path.Ext(name))
}

// listBeside lists the files of one folder that have a prefix, and stops once they are too many.
func (v Volume) listBeside(ctx context.Context, prefix string) (found []*storage.ObjectAttrs, _ error) {
	objects := v.Bucket.Objects(ctx, &storage.Query{Prefix: prefix, Delimiter: "/"})
	objects.PageInfo().MaxSize = maxCompanions + 1
	for len(found) <= maxCompanions {
		object, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			break
		}
		if err != nil {
			return nil, err
		}
		if object.Prefix == "" {
			found = append(found, object)
		}
	}
	return found, nil
}

// fetchObject passes over what the volume has already, and what has been deleted since it was found.
func (v Volume) fetchObject(ctx context.Context, object *storage.ObjectAttrs) error {
	rel := path.Clean("./" + strings.TrimPrefix(object.Name, v.Folder))
	if _, err := os.Lstat(filepath.Join(v.Source, rel)); err == nil {
		return nil
	}
	if strings.HasSuffix(object.Name, "/") {
		return v.storeFolder(rel)
	}
	if target, isLink := object.Metadata[linkTargetKey]; isLink {
		return v.fetchLink(ctx, rel, target)
	}
	if v.Cache != "" && v.showsAgent() {
		return v.linkCached(ctx, object, rel)
	}
	content, err := v.Bucket.Object(object.Name).NewReader(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer content.Close()
	return v.store(rel, content)
}

// fetchLink also copies what the link points at, if that is in the volume.
func (v Volume) fetchLink(ctx context.Context, rel, target string) error {
	if err := v.storeLink(rel, target); err != nil {
		return err
	}
	if pointedAt := path.Join(path.Dir(rel), target); !path.IsAbs(target) && filepath.IsLocal(pointedAt) {
		return v.fetch(ctx, pointedAt)
	}
	return nil
}
