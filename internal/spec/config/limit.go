package config

import (
	"regexp"

	"github.com/chutejobs/chute/api"
)

// The forms of zero, with or without a unit. A request may not ask for so little, but a limit may allow it.
var (
	zeroCPU    = regexp.MustCompile(`^0+(\.0+)? ?m?$`)
	zeroMemory = regexp.MustCompile(`^0+(\.0+)? ?([KMGTkmgt][Ii]?[Bb]?|B)?$`)
)

// CPULimit is a number of CPUs, such as 2000, or 0.
type CPULimit api.CPU

// UnmarshalText reads what a request can say, and zero.
func (c *CPULimit) UnmarshalText(text []byte) error {
	if zeroCPU.Match(text) {
		*c = 0
		return nil
	}
	return (*api.CPU)(c).UnmarshalText(text)
}

// MarshalText writes a number of CPUs.
func (c CPULimit) MarshalText() ([]byte, error) { return api.CPU(c).MarshalText() }

// MemoryLimit is an amount of memory with a unit, such as 8Ti, or 0.
type MemoryLimit api.Bytes

// UnmarshalText reads what a request can say, and zero.
func (m *MemoryLimit) UnmarshalText(text []byte) error {
	if zeroMemory.Match(text) {
		*m = 0
		return nil
	}
	return (*api.Bytes)(m).UnmarshalText(text)
}

// MarshalText writes the size exactly.
func (m MemoryLimit) MarshalText() ([]byte, error) { return api.Bytes(m).MarshalText() }
