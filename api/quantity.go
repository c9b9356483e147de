package api

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/spec/document"
)

const number = `(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)`

// The forms that quantities take, which the JSON Schemas state too. They are
// narrower than the libraries' own, which would read 1,5Gi as 15Gi.
const (
	CPUPattern      = `^` + number + ` ?m?$`
	BytesPattern    = `^` + number + ` ?(?:[KMGTkmgt][Ii]?[Bb]?|B)$`
	DurationPattern = `^(?:(` + number + `)w)?(?:(` + number + `)d)?((?:` + number + `[hms])*)$`
)

var (
	cpuForm      = regexp.MustCompile(CPUPattern)
	bytesForm    = regexp.MustCompile(BytesPattern)
	durationForm = regexp.MustCompile(DurationPattern)
)

// CPU is an amount of processor in thousandths of a CPU. Zero means not given.
type CPU int64

// UnmarshalText reads forms such as 8, 0.5 and 500m.
func (c *CPU) UnmarshalText(text []byte) error {
	const maxCPUs = 10_000
	cpus, _, err := humanize.ParseSI(string(text))
	if err != nil || !cpuForm.Match(text) {
		return fmt.Errorf("%s is not a number of CPUs; write one such as 8, 0.5 or 500m", document.Quote(string(text)))
	}
	if cpus < 0.001 || cpus > maxCPUs {
		return fmt.Errorf("must be between 1m and %d CPUs", maxCPUs)
	}
	*c = CPU(math.Round(cpus * 1000))
	return nil
}

// MarshalText writes a number of CPUs.
func (c CPU) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(c)/1000, 'f', -1, 64), nil
}

// Bytes is an amount of memory or storage. Zero means not given.
type Bytes int64

// UnmarshalText reads forms such as 32Gi, 32GiB, 32G and "32 GB".
func (b *Bytes) UnmarshalText(text []byte) error { return b.read(text, humanize.MiByte, "1Mi") }

func (b *Bytes) read(text []byte, least float64, leastText string) error {
	quoted := document.Quote(string(text))
	if _, err := strconv.ParseFloat(string(text), 64); err == nil {
		return fmt.Errorf("%s is ambiguous without a unit; write one such as 512Mi or 32Gi", quoted)
	}
	if !bytesForm.Match(text) {
		return fmt.Errorf("%s is not a size; write one such as 512Mi, 1.5Gi or 32GB", quoted)
	}
	// The library would truncate the product, and read 8.2G as one byte less than 8200M.
	unitAt := bytes.LastIndexAny(text, "0123456789") + 1
	count, countErr := strconv.ParseFloat(string(text[:unitAt]), 64)
	unit, unitErr := humanize.ParseBytes("1" + string(text[unitAt:]))
	size := math.Round(count * float64(unit))
	if countErr != nil || unitErr != nil || size < least || size > 1024*humanize.TiByte {
		return fmt.Errorf("%s must be between %s and 1024Ti", quoted, leastText)
	}
	*b = Bytes(size)
	return nil
}

// MarshalText writes the size exactly, in the largest unit that divides it.
func (b Bytes) MarshalText() ([]byte, error) {
	for _, unit := range []struct {
		name string
		size Bytes
	}{{"Gi", humanize.GiByte}, {"G", humanize.GByte}, {"Mi", humanize.MiByte}, {"M", humanize.MByte}} {
		if b%unit.size == 0 {
			return fmt.Appendf(nil, "%d%s", b/unit.size, unit.name), nil
		}
	}
	return fmt.Appendf(nil, "%dB", b), nil
}

// ObjectSize is the size of a file, which can be far below any amount of memory or disk. Zero means not given.
type ObjectSize Bytes

// UnmarshalText reads forms such as 100B, 1Ki and 2GB.
func (s *ObjectSize) UnmarshalText(text []byte) error { return (*Bytes)(s).read(text, 1, "1B") }

// MarshalText writes the size exactly.
func (s ObjectSize) MarshalText() ([]byte, error) { return Bytes(s).MarshalText() }

// Duration is a length of time. Zero means not given.
type Duration time.Duration

// UnmarshalText reads forms such as 45s, 1h30m, 2d and 1w.
func (d *Duration) UnmarshalText(text []byte) error {
	const maxDays = 365
	parts := durationForm.FindStringSubmatch(string(text))
	if parts == nil {
		quoted := document.Quote(string(text))
		return fmt.Errorf("%s is not a duration; write one with a unit, such as 45s, 90m, 1h30m or 2d", quoted)
	}
	// The standard library has no days or weeks, so they are read as hours and scaled.
	weeks, weeksErr := time.ParseDuration("0" + parts[1] + "h")
	days, daysErr := time.ParseDuration("0" + parts[2] + "h")
	rest, restErr := time.ParseDuration("0s" + parts[3])
	seconds := 7*24*weeks.Seconds() + 24*days.Seconds() + rest.Seconds()
	if errors.Join(weeksErr, daysErr, restErr) != nil || seconds < 1 || seconds > maxDays*24*60*60 {
		return fmt.Errorf("must be between 1s and %dd", maxDays)
	}
	*d = Duration(7*24*weeks + 24*days + rest)
	return nil
}

// MarshalText writes hours, minutes and seconds.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}
