package console

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
)

// pager is one page of a list on a job's page.
type pager struct {
	from        int
	Last, Total int
	// Previous and Next are addresses, and empty at the ends.
	Previous, Next string
}

// First counts from 1, as Last does.
func (p pager) First() int { return p.from + 1 }

// newPager is for the list with this name, which is both its element's id and the parameter that has its position.
func newPager(path, name string, query url.Values, from, size, total int) pager {
	p := pager{from: min(from, total), Last: min(from+size, total), Total: total}
	if p.from > 0 {
		p.Previous = urlWith(path, query, name, strconv.Itoa(max(0, p.from-size))) + "#" + name
	}
	if p.Last < total {
		p.Next = urlWith(path, query, name, strconv.Itoa(p.Last)) + "#" + name
	}
	return p
}

// urlWith returns an address with one parameter replaced.
func urlWith(path string, query url.Values, name, value string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	changed.Set(name, value)
	return listURL(path, changed)
}

// readPosition reads a number that counts from 0, which it is if absent.
func readPosition(query url.Values, name string) (int, error) {
	text := query.Get(name)
	if text == "" {
		return 0, nil
	}
	position, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return 0, badRequest{fmt.Errorf("%s must be a number from 0 up, and is %q", name, text)}
	}
	return int(position), nil
}
