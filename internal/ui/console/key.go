package console

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"path"
)

// KeyParameter holds the key in the address that opens the console.
const KeyParameter = "key"

const keyAdvice = "Open the whole address that `chute ui` printed, or add its key=... to this one. The key changes at each start."

// RequireKey keeps the machine's other users out, whom loopback alone lets in.
// A browser shows the key once in the address, and from then on in a cookie.
func RequireKey(key string, next http.Handler) http.Handler {
	isKey := func(text string) bool { return subtle.ConstantTimeCompare([]byte(text), []byte(key)) == 1 }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// All ports of a host share its cookies, and two consoles may be open.
		name := "chute-" + (&url.URL{Host: r.Host}).Port()
		if isKey(r.URL.Query().Get(KeyParameter)) {
			http.SetCookie(w, &http.Cookie{Name: name, Value: key, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			http.Redirect(w, r, withoutKey(r.URL), http.StatusSeeOther)
		} else if cookie, err := r.Cookie(name); err == nil && isKey(cookie.Value) {
			next.ServeHTTP(w, r)
		} else {
			http.Error(w, keyAdvice, http.StatusForbidden)
		}
	})
}

// withoutKey keeps the page and its filters. The path is cleaned, since one that starts with // names another host.
func withoutKey(address *url.URL) string {
	query := address.Query()
	query.Del(KeyParameter)
	return (&url.URL{Path: path.Join("/", address.Path), RawQuery: query.Encode()}).String()
}
