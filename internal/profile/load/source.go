package load

import (
	"net/url"
	"regexp"
	"strings"
)

// A Source is where a profile is read from: a path or a URL. However it is printed or encoded, it leaves out a URL's
// user, password, query and fragment, which may hold secrets. Only this package sees the whole.
type Source struct {
	name     string
	location func() string // no verb of fmt can look into a function
}

// NewSource returns the source that the user named.
func NewSource(pathOrURL string) Source {
	name, _ := redact(pathOrURL)
	return Source{name, func() string { return pathOrURL }}
}

// Sources returns a source for each name.
func Sources(pathsOrURLs []string) []Source {
	sources := make([]Source, len(pathsOrURLs))
	for i, location := range pathsOrURLs {
		sources[i] = NewSource(location)
	}
	return sources
}

func (s Source) String() string { return s.name }

// MarshalText gives the same as String.
func (s Source) MarshalText() ([]byte, error) { return []byte(s.name), nil }

// Names returns what to call the sources in a message.
func Names(sources []Source) []string {
	names := make([]string, len(sources))
	for i, s := range sources {
		names[i] = s.name
	}
	return names
}

func (s Source) isURL() bool {
	scheme, _, found := strings.Cut(s.location(), "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// hidden stands for text that is left out.
const hidden = "..."

// redact divides a location into what may be shown and what may not. It goes by the characters alone,
// since a URL that does not parse, has a mistyped scheme or has none holds the same secrets.
func redact(location string) (shown, secret string) {
	if first, _, _ := strings.Cut(location, "/"); !strings.Contains(first, ":") {
		return location, ""
	}
	scheme := regexp.MustCompile(`^[^:/@]*:/+`).FindString(location)
	rest, query := location[len(scheme):], ""
	if at := strings.IndexAny(rest, "?#"); at >= 0 {
		rest, query = rest[:at], rest[at:]
	}
	_, err := url.Parse(location)
	if strings.Contains(query, "@") && (err != nil || !strings.Contains(rest, "/")) {
		return scheme + hidden, rest + query // the mark that seemed to start a query is part of a password
	}
	user := rest[:strings.LastIndex(rest, "@")+1]
	keys := regexp.MustCompile(`[?&#;][^?&#;=]*=`)
	return scheme + rest[len(user):], user + " " + keys.ReplaceAllString(query, " ")
}

// Redact removes the secrets of every URL in a text, such as a command that a message quotes.
func Redact(text string) string {
	anyURL := regexp.MustCompile(`(?i)\bhttps?://[^\s"']*[^\s"';:,]`)
	return anyURL.ReplaceAllStringFunc(text, func(address string) string {
		shown, _ := redact(address)
		return shown
	})
}
