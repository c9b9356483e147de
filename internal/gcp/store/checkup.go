package store

import "context"

type checkupDocument struct {
	JSON string `firestore:"json"`
}

// SaveCheckup replaces a function's report to `chute doctor`.
func (s *Store) SaveCheckup(ctx context.Context, function, report string) error {
	return overwrite(ctx, s.settings.Doc("checkup-"+function), checkupDocument{report})
}

// Checkup returns a function's last report, which is empty if it has made none.
func (s *Store) Checkup(ctx context.Context, function string) (string, error) {
	var stored checkupDocument
	_, err := read(ctx, s.settings.Doc("checkup-"+function), &stored)
	return stored.JSON, err
}
