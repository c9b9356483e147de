package job

import (
	"hash/fnv"
	"strings"
	"time"
)

const (
	// LaunchWindow is the time that one create call may take.
	LaunchWindow = 30 * time.Second
	// LaunchMargin allows for clock skew and for a create call that the backend
	// applies after its caller gave up.
	LaunchMargin = time.Minute
	// StopPatience is how long a stop may go unconfirmed before the job is Lost.
	StopPatience = 15 * time.Minute

	// handoff is how long a worker has to finish a step before Sweep does it again.
	handoff         = 10 * time.Second
	storagePatience = 15 * time.Minute
	imagePullGrace  = 3 * time.Minute

	// Safety checks catch the changes that nothing announces.
	shortestSafetyGap = 5 * time.Minute
	longestSafetyGap  = 73 * time.Minute
	// resyncedGap is for a job that resyncs follow. It keeps 100,000 of them under a tenth of Batch's read quota.
	resyncedGap = 6 * time.Hour
)

// safetyGap backs off with age, so that checks of a long job grow rare.
func safetyGap(age time.Duration) time.Duration {
	return min(max(age, shortestSafetyGap), longestSafetyGap)
}

// troubleGap is the pause before trying again something that has been failing for this long.
func troubleGap(age time.Duration) time.Duration {
	return min(max(age/2, handoff), 10*time.Minute)
}

// spread shortens a pause by up to a quarter, differently for each job, so that
// jobs which failed together do not come back together.
func spread(id string, pause time.Duration) time.Duration {
	hash := fnv.New32a()
	hash.Write([]byte(id))
	return pause - pause/4/1024*time.Duration(hash.Sum32()%1024)
}

// FormatDuration writes a duration as people do in a request: 2h, not 2h0m0s.
func FormatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
