package job

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
)

// The hashes come from: printf 'NAME\nKEY' | sha256sum
func TestIDIsWhatAPublisherWouldCompute(t *testing.T) {
	for _, c := range []struct{ behavior, name, key, want string }{
		{"name and key", "align", "sample-42", "align-642aad2c99ec8d1d"},
		{"no name is the name job", "", "k", "job-280ad12d65922462"},
		{"the name is hashed as written", "My Job!", "k", "my-job-5307f60c455b6975"},
		{"text is hashed as UTF-8", "größe", "clé", "gr-e-931fa85df223e5bf"},
	} {
		t.Run(c.behavior, func(t *testing.T) {
			if got := api.JobID(c.name, c.key); got != c.want {
				t.Errorf("ID(%q, %q) = %q, want %q", c.name, c.key, got, c.want)
			}
		})
	}
}

func TestAnyNameGivesAValidID(t *testing.T) {
	for _, c := range []struct{ behavior, name, slug string }{
		{"starts with a letter", "2026-run", "run"},
		{"runs of other characters are one dash", "a__b  c", "a-b-c"},
		{"is cut at 24 characters", strings.Repeat("a", 30), strings.Repeat("a", 24)},
		{"does not end in a dash once cut", strings.Repeat("a", 23) + "-b", strings.Repeat("a", 23)},
		{"falls back without a letter", "123", "job"},
	} {
		t.Run(c.behavior, func(t *testing.T) {
			if id := api.JobID(c.name, "k"); !api.IsJobID(id) || id[:len(id)-17] != c.slug {
				t.Errorf("got %q, want a valid id with the slug %q", id, c.slug)
			}
		})
	}
}

func TestIsIDRefusesOtherText(t *testing.T) {
	for _, text := range []string{"", "align", "align-642aad2c", "Align-642aad2c99ec8d1d", "a/b-642aad2c99ec8d1d", testID + "\n"} {
		if api.IsJobID(text) {
			t.Errorf("IsID(%q) = true", text)
		}
	}
}

func TestBackendNames(t *testing.T) {
	t.Run("the longest fits and leads back to its attempt", func(t *testing.T) {
		want := Hint{JobID: api.JobID(strings.Repeat("a", 30), "k"), Attempt: MaxAttempts}
		name := backendName(want.JobID, "abc23", want.Attempt)
		if got, ok := ParseBackendName(name); !ok || got != want || len(name) > 50 {
			t.Errorf("%q gave %v, %t", name, got, ok)
		}
	})
	t.Run("other people's names lead nowhere", func(t *testing.T) {
		for _, name := range []string{"nightly-backup", testID, testID + "-abc23-0"} {
			if hint, ok := ParseBackendName(name); ok {
				t.Errorf("%q gave %v", name, hint)
			}
		}
	})
}
