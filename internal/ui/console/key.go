package console

import (
	"crypto/subtle"
	"net/http"
	"net/url"
)

// KeyParameter holds the key in the address that opens the console.
const KeyParameter = "key"

// RequireKey keeps the machine's other users out, whom loopback alone lets in.
// A browser shows the key once in the address, and from then on in a cookie.
func RequireKey(key string, next http.Handler) http.Handler {
	isKey := func(text string) bool { return subtle.ConstantTimeCompare([]byte(text), []byte(key)) == 1 }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// All ports of a host share its cookies, and two consoles may be open.
		name := "chute-" + (&url.URL{Host: r.Host}).Port()
		if isKey(r.URL.Query().Get(KeyParameter)) {
			http.SetCookie(w, &http.Cookie{Name: name, Value: key, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		} else if cookie, err := r.Cookie(name); err == nil && isKey(cookie.Value) {
			next.ServeHTTP(w, r)
		} else {
			http.Error(w, "Open the whole address that `chute ui` printed. Its key changes at each start.", http.StatusForbidden)
		}
	})
}
