package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// IsURL reports whether [File] would fetch the name.
func IsURL(name string) bool {
	scheme, _, found := strings.Cut(name, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// Name returns what to call a profile in a message, which leaves out a URL's password.
func Name(pathOrURL string) string {
	if parsed, err := url.Parse(pathOrURL); err == nil && IsURL(pathOrURL) {
		return parsed.Redacted()
	}
	return pathOrURL
}

// open returns a size of zero where that is unknown.
func open(ctx context.Context, pathOrURL string) (_ io.ReadCloser, size int64, _ error) {
	if IsURL(pathOrURL) {
		body, err := fetch(ctx, pathOrURL)
		if err != nil {
			return nil, 0, fmt.Errorf("cannot fetch the profile %s: %w", Name(pathOrURL), err)
		}
		return body, 0, nil
	}
	file, err := os.Open(pathOrURL)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read the profile: %w", err)
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	return file, size, nil
}

// fetch sets no time limit, since a server says nothing for as long as it was asked to sample.
func fetch(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close() //nolint:errcheck // only read
	// net/http/pprof gives its reason in the body, such as that another profile is being taken.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 200))
	reason, _, _ := bytes.Cut(bytes.TrimSpace(body), []byte("\n"))
	return nil, fmt.Errorf("the server answered %d %s, %q", response.StatusCode, http.StatusText(response.StatusCode), reason)
}

func withoutURL(err error) error {
	if named, ok := errors.AsType[*url.Error](err); ok {
		return named.Err
	}
	return err
}
