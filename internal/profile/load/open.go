package load

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// open returns a size of zero where that is unknown.
func (s Source) open(ctx context.Context) (_ io.ReadCloser, size int64, _ error) {
	if s.isURL() {
		body, err := s.fetch(ctx)
		if err != nil {
			return nil, 0, fmt.Errorf("cannot fetch the profile %s: %w", s, err)
		}
		return body, 0, nil
	}
	file, err := os.Open(s.location())
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		named.Path = s.name
	}
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read the profile: %w", err)
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	return file, size, nil
}

// fetch sets no time limit, since a server says nothing for as long as it was asked to sample.
func (s Source) fetch(ctx context.Context) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.location(), nil)
	if err != nil { // which quotes the part that is wrong
		const advice = "check the port, and write special characters in a password as %XX"
		return nil, errors.New("it is not a valid URL; " + advice)
	}
	response, err := (&http.Client{CheckRedirect: followQuietly}).Do(request)
	if named, ok := errors.AsType[*url.Error](err); ok {
		err = named.Err
	}
	if err != nil {
		return nil, s.conceal(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close() //nolint:errcheck // only read
	// net/http/pprof gives its reason in the body, such as that another profile is being taken.
	body, _ := io.ReadAll(io.LimitReader(response.Body, headSize))
	reason, _, _ := bytes.Cut(bytes.TrimSpace(body), []byte("\n"))
	status := response.StatusCode
	shown := s.withoutSecrets(string(reason))
	return nil, fmt.Errorf("the server answered %d %s, %.200q", status, http.StatusText(status), shown)
}

// followQuietly keeps the query from reaching another server as the referrer.
func followQuietly(next *http.Request, before []*http.Request) error {
	const maxRedirects = 10 // net/http's own limit
	if len(before) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	next.Header.Del("Referer")
	return nil
}

// conceal is for an error that may quote the server, which may quote the request.
func (s Source) conceal(err error) error {
	if text := s.withoutSecrets(Redact(err.Error())); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// withoutSecrets replaces each word of text that is also one of the source's secrets.
// Words survive the ways in which a server may quote or escape them.
func (s Source) withoutSecrets(text string) string {
	_, secret := redact(s.location())
	if decoded, err := url.QueryUnescape(secret); err == nil {
		secret += " " + decoded
	}
	if parsed, err := url.Parse(s.location()); err == nil && parsed.User != nil {
		password, _ := parsed.User.Password()
		secret += " " + base64.StdEncoding.EncodeToString([]byte(parsed.User.Username()+":"+password))
	}
	word := regexp.MustCompile(`[\pL\pN]+`)
	secrets := word.FindAllString(secret, -1)
	return word.ReplaceAllStringFunc(text, func(found string) string {
		// An escape may run into a secret, as in %3Dtoken. Short ones would be found in every word.
		const distinctive = 6
		holds := func(secret string) bool {
			return found == secret || len(secret) >= distinctive && strings.Contains(found, secret)
		}
		if slices.ContainsFunc(secrets, holds) {
			return hidden
		}
		return found
	})
}
