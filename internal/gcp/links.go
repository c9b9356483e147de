package gcp

import (
	"net/url"
	"strings"
)

// Link names something, with its page in the Google Cloud console if it has one.
type Link struct{ Text, URL string }

// Link returns a link to a page of the Google Cloud console. A local installation has no pages.
func (s Settings) Link(text, project string, path ...string) Link {
	if s.IsLocal() {
		return Link{Text: text}
	}
	address := url.URL{
		Scheme: "https", Host: "console.cloud.google.com",
		Path: strings.Join(path, "/"), RawQuery: url.Values{"project": {project}}.Encode(),
	}
	// That console reads a semicolon as the start of its own parameters.
	return Link{Text: text, URL: strings.ReplaceAll(address.String(), ";", "%3B")}
}
