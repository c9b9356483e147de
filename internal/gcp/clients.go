package gcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	batch "cloud.google.com/go/batch/apiv1"
	"cloud.google.com/go/firestore"
	logging "cloud.google.com/go/logging/apiv2"
	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/storage"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Clients are Google's clients for one installation. Each dials on first use.
type Clients struct {
	Settings  Settings
	Firestore *firestore.Client
	PubSub    *pubsub.Client
	Storage   *storage.Client
	Batch     *batch.Client
	Logging   *logging.Client

	open []io.Closer
}

// Connect makes the clients. With emulators it looks for no credentials.
func Connect(ctx context.Context, s Settings) (*Clients, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	c := &Clients{Settings: s}
	if err := c.connect(ctx, s); err != nil {
		closeErr := c.Close()
		return nil, errors.Join(err, closeErr)
	}
	return c, nil
}

func (c *Clients) connect(ctx context.Context, s Settings) (err error) {
	firestoreOptions := EmulatorOptions(s.Emulators.Firestore)
	if c.Firestore, err = firestore.NewClientWithDatabase(ctx, s.Project, s.Database(), firestoreOptions...); err != nil {
		return fmt.Errorf("connect to Firestore: %w", err)
	}
	c.open = append(c.open, c.Firestore)
	if c.PubSub, err = pubsub.NewClient(ctx, s.Project, EmulatorOptions(s.Emulators.PubSub)...); err != nil {
		return fmt.Errorf("connect to Pub/Sub: %w", err)
	}
	c.open = append(c.open, c.PubSub)
	if c.Storage, err = storage.NewClient(ctx, storageOptions(s.Emulators.Storage)...); err != nil {
		return fmt.Errorf("connect to Cloud Storage: %w", err)
	}
	c.open = append(c.open, c.Storage)
	if c.Batch, err = batch.NewClient(ctx, EmulatorOptions(s.Emulators.Batch)...); err != nil {
		return fmt.Errorf("connect to Batch: %w", err)
	}
	c.open = append(c.open, c.Batch)
	if c.Logging, err = logging.NewClient(ctx, EmulatorOptions(s.Emulators.Logging)...); err != nil {
		return fmt.Errorf("connect to Cloud Logging: %w", err)
	}
	c.open = append(c.open, c.Logging)
	return nil
}

// Close closes every client.
func (c *Clients) Close() error {
	var errs []error
	for _, client := range c.open {
		errs = append(errs, client.Close())
	}
	return errors.Join(errs...)
}

// EmulatorOptions points one of Google's gRPC clients at addr, in plain text and
// without a search for credentials. For an empty addr there are none.
func EmulatorOptions(addr string) []option.ClientOption {
	if addr == "" {
		return nil
	}
	return []option.ClientOption{
		option.WithEndpoint(addr),
		option.WithoutAuthentication(),
		option.WithGRPCDialOption(grpc.WithTransportCredentials(insecure.NewCredentials())),
		option.WithGRPCConnectionPool(1),
		option.WithTelemetryDisabled(),
	}
}

func storageOptions(addr string) []option.ClientOption {
	// The XML API would need object names in the URL's path, where . and .. have a meaning.
	options := []option.ClientOption{storage.WithJSONReads()}
	if addr == "" {
		return options
	}
	return append(options,
		option.WithEndpoint("http://"+strings.TrimPrefix(addr, "http://")+"/storage/v1/"),
		option.WithoutAuthentication(),
		option.WithTelemetryDisabled(),
	)
}
