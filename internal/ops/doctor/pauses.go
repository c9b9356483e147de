package doctor

import "context"

// pauses names each pause in force. That is no fault, since an operator wants it.
func (d *Doctor) pauses(ctx context.Context) (findings []Finding) {
	pauses, err := d.Chute.Pauses(ctx)
	if err != nil {
		return []Finding{newFinding("pauses", err, "Check that Firestore answers.")}
	}
	d.paused = pauses
	for _, pause := range pauses {
		findings = append(findings, Finding{Subject: "a pause is in force: " + pause.Describe()})
	}
	return findings
}
