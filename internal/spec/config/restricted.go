package config

import "slices"

// Restricted returns those of the queues that are restricted, in order and once each.
func (c *Config) Restricted(queues []string) []string {
	isOpen := func(name string) bool { return !c.Queues[name].Restricted }
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(queues))), isOpen)
}

// RestrictedQueues returns the name of every restricted queue, in order.
func (c *Config) RestrictedQueues() []string { return c.Restricted(c.QueueNames()) }
