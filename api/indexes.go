package api

import (
	"slices"
	"strconv"
	"strings"
)

// Indexes is a set of an array's tasks, as rising ranges: "0-3,7". Kubernetes writes them so too.
type Indexes string

// Ranges returns each range, such as "0-3" or "7".
func (x Indexes) Ranges() []string {
	return strings.FieldsFunc(string(x), func(r rune) bool { return r == ',' })
}

// List returns the indexes in order.
func (x Indexes) List() (list []int) {
	for _, text := range x.Ranges() {
		for index, last := bounds(text); index <= last; index++ {
			list = append(list, index)
		}
	}
	return list
}

// Len returns how many indexes there are.
func (x Indexes) Len() (n int) {
	for _, text := range x.Ranges() {
		first, last := bounds(text)
		n += last - first + 1
	}
	return n
}

// Nth returns the member at a position, counted from 0, and reports whether there is one.
func (x Indexes) Nth(position int) (int, bool) {
	for _, text := range x.Ranges() {
		first, last := bounds(text)
		if first+position <= last {
			return first + position, true
		}
		position -= last - first + 1
	}
	return 0, false
}

// At returns the members of x at the given positions, counted from 0.
func (x Indexes) At(positions Indexes) Indexes {
	members := x.List()
	var chosen []int
	for _, position := range positions.List() {
		if position < len(members) {
			chosen = append(chosen, members[position])
		}
	}
	return IndexesOf(chosen)
}

// Without returns the members of x that are not in other.
func (x Indexes) Without(other Indexes) Indexes {
	excluded := other.List()
	return IndexesOf(slices.DeleteFunc(x.List(), func(index int) bool {
		_, found := slices.BinarySearch(excluded, index)
		return found
	}))
}

// Union returns the indexes that are in either set.
func (x Indexes) Union(other Indexes) Indexes { return IndexesOf(append(x.List(), other.List()...)) }

// Brief returns the text, cut after a whole range if it is longer than size.
func (x Indexes) Brief(size int) string {
	if len(x) <= size {
		return string(x)
	}
	return string(x[:strings.LastIndexByte(string(x[:size]), ',')+1]) + "…"
}

// FirstIndexes returns the indexes below n.
func FirstIndexes(n int) Indexes { return Indexes(formatRange(0, n-1)) }

// IndexesOf returns the set that holds the given indexes.
func IndexesOf(list []int) Indexes {
	list = slices.Compact(slices.Sorted(slices.Values(list)))
	var ranges []string
	for first := 0; first < len(list); {
		last := first
		for last+1 < len(list) && list[last+1] == list[last]+1 {
			last++
		}
		ranges = append(ranges, formatRange(list[first], list[last]))
		first = last + 1
	}
	return Indexes(strings.Join(ranges, ","))
}

func formatRange(first, last int) string {
	if first == last {
		return strconv.Itoa(first)
	}
	return strconv.Itoa(first) + "-" + strconv.Itoa(last)
}

func bounds(text string) (first, last int) {
	// The text comes from this package or from the Job controller, so it parses.
	from, to, isRange := strings.Cut(text, "-")
	first, _ = strconv.Atoi(from)
	if !isRange {
		return first, first
	}
	last, _ = strconv.Atoi(to)
	return first, last
}
