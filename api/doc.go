// Package api holds what Chute and its users exchange: a [Request], the [Job] that it becomes, the [Event] that
// announces its end, and the ids of jobs.
//
// The JSON form of each type is the one on Pub/Sub, in job files and in `chute get -o json`. It only ever gains fields.
// The package imports no cloud client; package client talks to an installation.
package api
