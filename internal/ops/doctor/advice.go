package doctor

import "context"

// Advice returns what would make a healthy installation cheaper. None of it is a fault. Call it after Examine.
func (d *Doctor) Advice(ctx context.Context) (advice []string) {
	if d.live == nil {
		return nil
	}
	for _, rule := range d.live.Config.Rules {
		if rule.Job.Pack != nil {
			continue
		}
		// Examine has reported a store that cannot be read.
		if text, _ := d.Chute.PackAdvice(ctx, rule.Name); text != "" {
			advice = append(advice, text)
		}
	}
	return advice
}
