// Package loopback opens the listeners of local mode and keeps web pages away
// from them.
//
// A request to a local service can run code, and none carries credentials.
// Listening on loopback shuts out other machines, but not a browser on this
// one, which any page can aim at 127.0.0.1. The guards refuse such requests by
// the headers that a page cannot forge.
package loopback

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Listen listens on a free TCP port of 127.0.0.1.
func Listen() (net.Listener, error) { return ListenAt(0) }

// ListenAt is Listen, on the given port if that is free.
func ListenAt(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", port))
	if err != nil && port != 0 {
		return Listen()
	}
	if err != nil {
		return nil, fmt.Errorf("listen on loopback: %w", err)
	}
	return listener, nil
}

// Guard answers 403 to requests that a foreign web page could have sent, and
// hands the rest to next.
func Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := checkCaller(r.Host, r.Header.Values("Origin"), r.Header.Values("Sec-Fetch-Site")); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// checkCaller allows programs, which name no origin, and the server's own pages.
func checkCaller(host string, origins, fetchSites []string) error {
	// A page that points its own domain at 127.0.0.1 still sends that domain.
	if !isLoopback(host) {
		return fmt.Errorf("host %q is not loopback: use 127.0.0.1 or localhost", host)
	}
	for _, origin := range origins {
		if !strings.EqualFold(origin, "http://"+host) {
			return fmt.Errorf("requests from the web origin %q are refused", origin)
		}
	}
	// Images, scripts and links send no Origin. "none" is an address typed by
	// the user; "same-site" would include every other port of this machine.
	for _, site := range fetchSites {
		if site != "same-origin" && site != "none" {
			return fmt.Errorf("requests from other web pages are refused (Sec-Fetch-Site is %q)", site)
		}
	}
	return nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
