package gcs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"

	"github.com/chutejobs/chute/api"
)

// Create writes an object unless one has its name. It is for names that follow from the content, so that is no error.
func (b *Bucket) Create(ctx context.Context, at api.Location, content []byte) error {
	writer := b.client.Bucket(at.Bucket).Object(at.Name).If(storage.Conditions{DoesNotExist: true}).NewWriter(ctx)
	// The smallest buffer that holds it all: one call, which the client can repeat.
	writer.ChunkSize = len(content) + 1
	writer.CRC32C, writer.SendCRC32C = crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)), true
	_, _ = writer.Write(content) // Close returns the same error.
	err := writer.Close()
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && refusal.Code == http.StatusPreconditionFailed {
		return nil
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", at, withAdvice(err))
	}
	return nil
}
