package request_test

import (
	"encoding"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

type quantity[T comparable] interface {
	*T
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

func checkQuantity[T comparable, P quantity[T]](t *testing.T, valid map[string]T, refused map[string][]string) {
	t.Helper()
	for text, want := range valid {
		var got T
		if err := P(&got).UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("UnmarshalText(%q) = %v, %v; want %v", text, got, err, want)
		}
		checkReadsBack[T, P](t, text)
	}
	for want, texts := range refused {
		for _, text := range texts {
			if err := P(new(T)).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("UnmarshalText(%q) = %v, want an error with %q", text, err, want)
			}
		}
	}
}

func checkReadsBack[T comparable, P quantity[T]](t *testing.T, text string) {
	t.Helper()
	var first, second T
	if P(&first).UnmarshalText([]byte(text)) != nil {
		return
	}
	written, err := P(&first).MarshalText()
	if err == nil {
		err = P(&second).UnmarshalText(written)
	}
	if err != nil || first != second {
		t.Errorf("%q is the %T %v, but its form %q reads back as %v, %v", text, first, first, written, second, err)
	}
}

func TestCPUForms(t *testing.T) {
	t.Parallel()
	checkQuantity(
		t,
		map[string]api.CPU{
			"8":     8000,
			"0.5":   500,
			".5":    500,
			"500m":  500,
			"500 m": 500,
			"1m":    1,
			"1.001": 1001,
			"010":   10_000,
			"10000": 10_000_000,
		},
		map[string][]string{
			"such as 8, 0.5 or 500m": {"", "-1", "1,5", "2k", "500M", "1e3", "two"},
			"between 1m and 10000":   {"0", "0.5m", "10001"},
		},
	)
}

func TestSizeForms(t *testing.T) {
	t.Parallel()
	checkQuantity(t,
		map[string]api.Bytes{
			"32Gi": 32 << 30, "32GiB": 32 << 30, "32gib": 32 << 30, "32G": 32e9, "32 GB": 32e9, "1.5Gi": 3 << 29,
			"512Mi": 512 << 20, "2.01GB": 2010e6, "8.2G": 8200e6, "1048577B": 1<<20 + 1, "1024Ti": 1 << 50,
		},
		map[string][]string{
			"ambiguous without a unit": {"512", "1.5"},
			"is not a size":            {"", "1,5Gi", "-1Gi", "Gi", "2 gigs"},
			"between 1Mi and 1024Ti":   {"0Gi", "1Ki", "1025Ti", "99999999999999999999Ti"},
		})
}

func TestDurationForms(t *testing.T) {
	t.Parallel()
	const minute, day = api.Duration(time.Minute), api.Duration(24 * time.Hour)
	checkQuantity(
		t,
		map[string]api.Duration{
			"60s":    minute,
			"1h30m":  90 * minute,
			"1.5h":   90 * minute,
			"2d":     2 * day,
			"1w":     7 * day,
			"1.5w1d": 23 * day / 2,
			".5d":    day / 2,
			"1d1m":   day + minute,
			"365d":   365 * day,
		},
		map[string][]string{
			"write one with a unit": {"60", "-1h", "1:30", "500ms", "1h1d", "1M"},
			"between 1s and 365d":   {"", "0s", "0.5s", "365d1s", "999999d", "99999999999999h"},
		},
	)
}

func FuzzQuantitiesReadBack(f *testing.F) {
	for _, seed := range []string{"0.5", "500m", "1.1Gi", "1023.999 TiB", "364.9d1h1.5s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkReadsBack[api.CPU](t, text)
		checkReadsBack[api.Bytes](t, text)
		checkReadsBack[api.Duration](t, text)
	})
}
