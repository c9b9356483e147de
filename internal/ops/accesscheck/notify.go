package accesscheck

import "github.com/chutejobs/chute/internal/control/notifications"

// notifyingFunction is the only one that can read the secrets of `notify`.
const notifyingFunction = "Sweep"

// tryAddresses reads each secret address, and calls none.
func tryAddresses(notifier *notifications.Notifier) (findings []Finding) {
	for _, entry := range notifier.Entries {
		if entry.URLSecret != "" {
			_, err := notifier.Address(entry)
			findings = append(findings, NewFinding("address of the notification "+entry.Name, err,
				"Put the address, and nothing else, in the latest version of the secret "+entry.URLSecret+"."))
		}
	}
	return findings
}
