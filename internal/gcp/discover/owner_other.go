//go:build !unix

package discover

import "io/fs"

// isOwn is false where the owner cannot be told.
func isOwn(fs.FileInfo) bool { return false }
