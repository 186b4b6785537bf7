package image

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
)

const password = "open-sesame"

// needsLogin repeats what it was sent, as a careless server might.
func needsLogin(w http.ResponseWriter, r *http.Request) bool {
	_, given, _ := r.BasicAuth()
	if given != password {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, "wrong: "+given, http.StatusUnauthorized)
	}
	return given == password
}

func writeLogin(t *testing.T, path, key, secret string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	auth := base64.StdEncoding.EncodeToString([]byte("user:" + secret))
	check(t, os.WriteFile(path, fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, key, auth), 0o600))
}

func TestLoginsAreFound(t *testing.T) {
	host, input := imagetest.Registry(t, needsLogin), appImage().WriteLayout(t, t.TempDir(), "")
	for _, c := range []struct{ variable, value, file, key string }{
		{"DOCKER_CONFIG", "", "config.json", host},
		{"REGISTRY_AUTH_FILE", "logins", "logins", host},
		{"XDG_RUNTIME_DIR", "", "containers/auth.json", host + "/team"},
		{"XDG_CONFIG_HOME", "", "containers/auth.json", host + "/team/app"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			home, remote := publicFolder(t), "docker://"+host+"/team/app"
			t.Setenv("DOCKER_CONFIG", home)
			writeLogin(t, home+"/config.json", "another.invalid", "other")
			wantError(t, open(t, input).CheckDestination(t.Context(), remote), "log in with")

			t.Setenv(c.variable, filepath.Join(home, c.value))
			writeLogin(t, filepath.Join(home, c.file), c.key, password)
			extend(t, input, remote, Layer{})
			extend(t, remote, "oci-archive:"+home+"/out", Layer{})
			want(t, stat(t, home, "out").Mode(), 0o600)
		})
	}
}

func TestSecretsAreNotPrinted(t *testing.T) {
	const secret = "hunter2"
	host, logins := imagetest.Registry(t, needsLogin), t.TempDir()+"/config.json"
	failsQuietly := func(name, refusal string) {
		t.Helper()
		_, err := Open(t.Context(), name, "", t.TempDir())
		wantError(t, err, refusal)
		want(t, strings.Contains(err.Error(), secret), false)
	}
	failsQuietly("docker://user:"+secret+"@"+host+"/app", "log in with")
	t.Setenv("DOCKER_CONFIG", filepath.Dir(logins))
	writeLogin(t, logins, host, secret)
	failsQuietly("docker://"+host+"/app", "refuses access")
	check(t, os.WriteFile(logins, fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, host, secret), 0o600))
	failsQuietly("docker://"+host+"/app", "cannot be read")
	t.Setenv("REGISTRY_AUTH_FILE", logins)
	failsQuietly("docker://"+host+"/app", "not a valid file")
}

// A recorder stands in for the network, so that no request leaves the test.
type recorder struct{ requests int }

func (r *recorder) RoundTrip(*http.Request) (*http.Response, error) {
	r.requests++
	return nil, errors.ErrUnsupported
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for url, passed := range map[string]int{
		"https://registry.invalid/": 1, "http://localhost:5000/": 1, "http://127.0.0.2/": 1, "http://[::1]:80/": 1,
		"http://registry.invalid/": 0, "http://192.168.0.1:5000/": 0, "http://localhost.invalid/": 0,
	} {
		var network recorder
		_, err := encryptedOnly{&network}.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
		want(t, network.requests, passed)
		want(t, errors.Is(err, errors.ErrUnsupported), passed == 1)
	}
}

func TestRemoteBlobsAreFetchedOnce(t *testing.T) {
	var fetches atomic.Int64
	input := "docker://" + imagetest.Registry(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			fetches.Add(1)
		}
		return true
	}) + "/app"
	extend(t, appImage().WriteLayout(t, t.TempDir(), ""), input, Layer{})
	i, _ := unpack(t, input)
	for _, out := range everyTransport(t) {
		_, err := i.Write(t.Context(), out, newApp(t))
		check(t, err)
	}
	want(t, fetches.Load(), 1+3) // the configuration and the layers
}

func TestInputsTagInARegistryIsRefused(t *testing.T) {
	input := "docker://" + imagetest.Registry(t) + "/app"
	digest := extend(t, appImage().WriteLayout(t, t.TempDir(), ""), input, Layer{})
	wantError(t, open(t, input).CheckDestination(t.Context(), input+":latest"), "it is the input")
	wantError(t, open(t, input+":latest@"+digest).CheckDestination(t.Context(), input), "it is the input")
	extend(t, input+"@"+digest, input+":fast", newApp(t))
	want(t, listImage(t, input+":fast"), withNewApp)
	want(t, open(t, input).top.Digest.String(), digest)
}

func TestInterruptedPushLeavesTheTag(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var isArmed atomic.Bool
	out := "docker://" + imagetest.Registry(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if isArmed.Load() && r.Method == http.MethodPatch {
			interrupt()
		}
		return true
	}) + "/app"
	input := appImage().WriteLayout(t, t.TempDir(), "")
	older := extend(t, input, out, Layer{})
	isArmed.Store(true)
	i, _ := unpack(t, input)
	_, err := i.Write(ctx, out, newApp(t))
	want(t, errors.Is(err, context.Canceled), true)
	want(t, open(t, out).top.Digest.String(), older)
}
