package rule

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/chutejobs/chute/internal/spec/pattern"
)

// stagingName is how some writer names an object until it has finished, and renames it.
// Both expressions read their text with a slash before it.
type stagingName struct {
	// inName matches such an object's name, and inGlob a glob that asks for it.
	inName, inGlob *regexp.Regexp
}

func stagingForm(inName, inGlob string) stagingName {
	return stagingName{regexp.MustCompile(inName), regexp.MustCompile(inGlob)}
}

// stagingPrefix is the start of a file's or a folder's name.
func stagingPrefix(prefix string) stagingName {
	return stagingForm(`/`+regexp.QuoteMeta(prefix), regexp.QuoteMeta(strings.TrimSuffix(prefix, "/")))
}

// stagingExtension ends a file's or a folder's name. A glob may have it among alternatives, as in *.{csv,part}.
func stagingExtension(extension string) stagingName {
	return stagingForm(`\.`+extension+`(/|$)`, `[.{,]`+extension+`([/},]|$)`)
}

var stagingNames = []stagingName{
	// Hadoop, Spark, Hive and Beam
	stagingPrefix("_temporary/"),
	stagingPrefix(".spark-staging"),
	stagingPrefix(".hive-staging"),
	stagingPrefix(".distcp.tmp"),
	stagingPrefix("_GHFS_SYNC_TMP_FILE_"),
	stagingPrefix(".temp-beam"),
	stagingPrefix("beam-temp-"),
	stagingExtension("_COPYING_"),
	// SFTP clients, browsers, rclone and gsutil
	stagingExtension("filepart"),
	stagingExtension("part"),
	stagingExtension("partial"),
	stagingExtension("crdownload"),
	stagingExtension("gstmp"),
	stagingExtension("tmp"),
	// Cloud Storage FUSE, Orbax and rsync
	stagingPrefix(".gcsfuse_tmp/"),
	stagingForm(`\.orbax-checkpoint-tmp`, `orbax-checkpoint-tmp`),
	stagingPrefix(".~tmp~/"),
	// rsync writes .NAME.XXXXXX. Without a capital, the six random characters are more likely a word or a date.
	stagingForm(`/\.[^/]+\.(`+sixWithACapital()+`)$`, `/\.[^/]*$`),
}

func sixWithACapital() string {
	var positions []string
	for before := range 6 {
		positions = append(positions, fmt.Sprintf(`[[:alnum:]]{%d}[A-Z][[:alnum:]]{%d}`, before, 5-before))
	}
	return strings.Join(positions, "|")
}

// stagingPart returns the part of an object's name that marks it as unfinished,
// unless the glob spells that out. It is empty for any other name.
func stagingPart(glob pattern.Glob, name string) string {
	for _, staging := range stagingNames {
		part := staging.inName.FindString("/" + name)
		if part != "" && !staging.inGlob.MatchString("/"+glob.String()) {
			return strings.TrimPrefix(part, "/")
		}
	}
	return ""
}

// IsUnfinished reports whether an object's name marks it as one that its writer has not finished,
// and the glob does not ask for those.
func IsUnfinished(glob pattern.Glob, name string) bool { return stagingPart(glob, name) != "" }
