//go:build race

package sim

// thinning takes a sample of the seeds and crash points. The race detector makes a run
// ten times as slow, and has little to find where one thing happens at a time.
const thinning = 10
