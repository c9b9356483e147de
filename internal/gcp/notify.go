package gcp

import "strings"

// Notify is the topic of outgoing notifications. Only an installation with `notify` entries has it.
const Notify = "notify"

// EndedSubscription brings Sweep the completion events of one state. Like a topic, it lacks the installation's prefix.
func EndedSubscription(state string) string { return "ended-" + strings.ToLower(state) }

// NotifySubscription brings Sweep the messages to send to one entry's address.
func NotifySubscription(entry string) string { return Notify + "-" + entry }

// DigestSubscription holds the events that wait for one entry's next digest.
func DigestSubscription(entry string) string { return "digest-" + entry }
