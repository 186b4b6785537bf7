package load

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestSourceShowsNoSecret(t *testing.T) {
	for location, want := range map[string]string{
		"profiles/a@b?.pprof":                       "profiles/a@b?.pprof",
		"http://host:6060/profile":                  "http://host:6060/profile",
		"https://SECRET@host/p":                     "https://host/p",
		"HTTP://me:SECRET@host/p?key=SECRET#SECRET": "HTTP://host/p",
		"http://host?SECRET":                        "http://host",
		"http://host/p?mail=SECRET@SECRET":          "http://host/p",
		"http://me:SECRET%zz@host/p":                "http://host/p",
		"http://me:SECRET/@SECRET@host/p":           "http://host/p",
		"http://me:SECRET?SECRET@host/p":            "http://...",
		"http://me:SECRET/a#SECRET@host/p":          "http://...",
		"htp:/me:SECRET@host/p":                     "htp:/host/p",
		"me:SECRET@host:6060/p?key=SECRET":          "host:6060/p",
	} {
		source := NewSource(location)
		encoded, err := json.Marshal(source)
		check(t, err)
		printed := fmt.Sprintf("%s %#v %+v", encoded, source, struct{ unexported Source }{source})
		if source.String() != want || strings.Contains(printed, "SECRET") {
			t.Errorf("%s is shown as %s, want %s; printed as %s", location, source, want, printed)
		}
	}
}

func TestErrorsShowNoSecret(t *testing.T) {
	referrers := make(chan string, 1)
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		echo := fmt.Sprint("denied: ", url.QueryEscape(r.RequestURI), " ", password, " ", r.Header.Get("Authorization"))
		http.Error(w, echo, http.StatusForbidden)
	})
	mux.HandleFunc("/astray", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "%zz?"+r.URL.RawQuery)
		w.WriteHeader(http.StatusFound)
	})
	mux.Handle("/moved", http.RedirectHandler("/target", http.StatusFound))
	mux.HandleFunc("/target", func(_ http.ResponseWriter, r *http.Request) { referrers <- r.Referer() })
	server := httptest.NewServer(mux)
	defer server.Close()

	host := strings.TrimPrefix(server.URL, "http://")
	for location, want := range map[string]string{
		"http://me:SECRET1@" + host + "/echo?key=SECRET2":   `403 Forbidden, "denied: `,
		"http://me:SECRET1@" + host + "/astray?key=SECRET2": "Location",
		"http://me:SECRET1@" + host + "/moved?key=SECRET2":  "is empty",
		"http://me:SECRET%zz@" + host + "/echo":             "not a valid URL",
		"http://me:SECRET/1@" + host + "/echo":              "not a valid URL",
		"ftp://me:SECRET@" + host + "/echo":                 "no such file",
	} {
		const basic = "bWU6U0VDUkVUMQ" // me:SECRET1
		_, err := File(t.Context(), NewSource(location))
		text := fmt.Sprint(err)
		if !strings.Contains(text, want) || strings.Contains(text, "SECRET") || strings.Contains(text, basic) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
	if referrer := <-referrers; referrer != "" {
		t.Errorf("the redirect's target was told %q", referrer)
	}
}

func TestRedact(t *testing.T) {
	got := Redact(`the command "curl http://me:SECRET@host/a?b=SECRET; true" failed at https://host/c?SECRET: no`)
	if want := `the command "curl http://host/a; true" failed at https://host/c: no`; got != want {
		t.Errorf("got %s", got)
	}
}
