// Package drivers registers the backends that Chute ships. A program that parses a
// configuration, or runs jobs, imports it for that effect.
package drivers

import (
	_ "github.com/chutejobs/chute/internal/backend/batch" // Google Batch
	_ "github.com/chutejobs/chute/internal/backend/gke"   // Kubernetes
)
