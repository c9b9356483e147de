package localstorage

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	storagev1 "google.golang.org/api/storage/v1"
)

// settingsSuffix names the file beside a bucket's folder. A bucket without one has the defaults.
const settingsSuffix = ".bucketMetadata"

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)

// bucketSettings are what is kept of a bucket. Only Billing changes how it behaves.
type bucketSettings struct {
	Billing          *storagev1.BucketBilling          `json:"billing,omitempty"`
	IamConfiguration *storagev1.BucketIamConfiguration `json:"iamConfiguration,omitempty"`
	Labels           map[string]string                 `json:"labels,omitempty"`
	Location         string                            `json:"location,omitempty"`
	Metageneration   int64                             `json:"metageneration,string"`
	TimeCreated      string                            `json:"timeCreated,omitempty"`
	Updated          string                            `json:"updated,omitempty"`
}

func (b bucketSettings) requesterPays() bool { return b.Billing != nil && b.Billing.RequesterPays }

func (b bucketSettings) version() version { return version{metageneration: b.Metageneration} }

func (b bucketSettings) resource(name string) *storagev1.Bucket {
	return &storagev1.Bucket{
		Kind: "storage#bucket", Id: name, Name: name, StorageClass: defaultClass,
		Location: strings.ToUpper(cmp.Or(b.Location, "US")), Billing: b.Billing, IamConfiguration: b.IamConfiguration,
		Labels: b.Labels, Metageneration: b.Metageneration, TimeCreated: b.TimeCreated, Updated: b.Updated,
	}
}

// readBucketFields returns the body of a call that creates or changes a bucket, which may set only the given fields.
func readBucketFields(r *http.Request, served ...string) ([]byte, error) {
	body, err := readJSON(r.Body)
	if err != nil {
		return nil, err
	}
	served = append(served, "name", "billing", "iamConfiguration", "labels")
	return body, refuseFields(body, func(name string) bool { return !slices.Contains(served, name) })
}

func (s *Server) insertBucket(w http.ResponseWriter, r *http.Request, _ []object) error {
	body, err := readBucketFields(r, "location", "storageClass")
	if err != nil {
		return err
	}
	var given struct {
		bucketSettings
		Name, StorageClass string
	}
	if err := json.Unmarshal(body, &given); err != nil {
		return badRequest("read the bucket's description: %v", err)
	}
	if !strings.EqualFold(cmp.Or(given.StorageClass, defaultClass), defaultClass) {
		return notImplemented("buckets of the storage class " + given.StorageClass)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.disk.hasBucket(given.Name) {
		return refuse(http.StatusConflict, "conflict",
			"Your previous request to create the named bucket succeeded and you already own it.")
	}
	created, err := s.disk.createBucket(given.Name, given.bucketSettings)
	if err != nil {
		return err
	}
	return reply(w, r, created.resource(given.Name))
}

func (s *Server) getBucket(w http.ResponseWriter, r *http.Request, at []object) error {
	settings, err := s.disk.matchingBucket(r, at[0].bucket)
	if err != nil {
		return err
	}
	return reply(w, r, settings.resource(at[0].bucket))
}

func (s *Server) getStorageLayout(w http.ResponseWriter, r *http.Request, at []object) error {
	settings, err := s.disk.bucket(at[0].bucket)
	if err != nil {
		return err
	}
	return reply(w, r, &storagev1.BucketStorageLayout{
		Kind: "storage#storageLayout", Bucket: at[0].bucket, Location: settings.resource(at[0].bucket).Location,
	})
}

func (s *Server) patchBucket(w http.ResponseWriter, r *http.Request, at []object) error {
	body, err := readBucketFields(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	settings, err := s.disk.matchingBucket(r, at[0].bucket)
	if err != nil {
		return err
	}
	if settings, err = patched(settings, body); err != nil {
		return err
	}
	settings.Metageneration++
	settings.Updated = timestamp(time.Now())
	if err := s.disk.writeBucket(at[0].bucket, settings); err != nil {
		return err
	}
	return reply(w, r, settings.resource(at[0].bucket))
}

func (s *Server) deleteBucket(w http.ResponseWriter, r *http.Request, at []object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.disk.matchingBucket(r, at[0].bucket); err != nil {
		return err
	}
	folder := filepath.Join(s.disk.root, at[0].bucket)
	if !removeEmptyFolders(folder) {
		return refuse(http.StatusConflict, "conflict", "The bucket you tried to delete is not empty.")
	}
	if err := os.RemoveAll(folder + settingsSuffix); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) listBuckets(w http.ResponseWriter, r *http.Request, _ []object) error {
	l, err := parseListing(r.URL.Query())
	if err != nil {
		return err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	names, err := s.disk.bucketNames()
	if err != nil {
		return err
	}
	page := &storagev1.Buckets{Kind: "storage#buckets"}
	for _, name := range names {
		if !l.selects(name) {
			continue
		}
		if len(page.Items) == l.pageSize {
			page.NextPageToken = pageToken(name)
			break
		}
		settings, err := s.disk.bucket(name)
		if err != nil {
			return err
		}
		page.Items = append(page.Items, settings.resource(name))
	}
	return reply(w, r, page)
}

func (d disk) hasBucket(name string) bool {
	if !bucketName.MatchString(name) {
		return false
	}
	info, err := os.Stat(filepath.Join(d.root, name))
	return err == nil && info.IsDir()
}

func (d disk) bucketNames() ([]string, error) {
	entries, err := os.ReadDir(d.root)
	var names []string
	for _, entry := range entries {
		if d.hasBucket(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (d disk) bucket(name string) (bucketSettings, error) {
	settings := bucketSettings{Metageneration: 1}
	if !d.hasBucket(name) {
		return settings, refuse(http.StatusNotFound, "notFound", "bucket %q does not exist", name)
	}
	path := filepath.Join(d.root, name+settingsSuffix)
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(encoded, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return settings, fmt.Errorf("read %s: %w", path, err)
	}
	return settings, nil
}

// matchingBucket returns a bucket's settings, if the request's preconditions hold.
func (d disk) matchingBucket(r *http.Request, name string) (bucketSettings, error) {
	settings, err := d.bucket(name)
	if err != nil {
		return settings, err
	}
	return settings, checkConditions(r, asTarget, settings.version())
}

func (d disk) createBucket(name string, settings bucketSettings) (bucketSettings, error) {
	if !bucketName.MatchString(name) {
		return settings, badRequest(
			"bucket name %q: use 3 or more lower-case letters, digits, dots, dashes and underscores", name)
	}
	now := timestamp(time.Now())
	settings.Metageneration, settings.TimeCreated, settings.Updated = 1, now, now
	if err := d.writeBucket(name, settings); err != nil {
		return settings, err
	}
	return settings, os.Mkdir(filepath.Join(d.root, name), 0o700)
}

func (d disk) writeBucket(name string, settings bucketSettings) error {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(d.root, name+settingsSuffix), encoded, 0o600)
}
