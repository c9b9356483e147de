package agent

import (
	"testing"

	"github.com/chutejobs/chute/api"
)

func FuzzATaskGetsTheIndexThatChuteMeant(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3, 7}, "0-3,7")
	f.Add([]byte{255}, "1-0")
	f.Add([]byte{9, 4, 5}, "0-9223372036854775807,-1")
	f.Fuzz(func(t *testing.T, chosen []byte, damaged string) {
		list := []int{300}
		for _, index := range chosen {
			list = append(list, int(index))
		}
		indexes := api.IndexesOf(list)
		for task := range indexes.Len() + 1 {
			want, exists := indexes.Nth(task)
			if got, err := nthIndex(string(indexes), task); (err == nil) != exists || exists && got != want {
				t.Errorf("task %d of %s has the index %d (%v), want %d", task, indexes, got, err, want)
			}
			if got, err := nthIndex(damaged, task); err == nil && got < 0 {
				t.Errorf("task %d of %q has the index %d", task, damaged, got)
			}
		}
	})
}
