package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// keychain looks for credentials in the order of containers-auth.json(5): in the files of Podman and skopeo, and then
// in Docker's. The library alone would ignore the former whenever Docker's file exists.
type keychain struct{}

func (k keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	return k.ResolveContext(context.Background(), target)
}

func (keychain) ResolveContext(ctx context.Context, target authn.Resource) (authn.Authenticator, error) {
	for _, file := range authFiles() {
		login, err := findLogin(file, target.String())
		if login != nil || err != nil {
			return login, err
		}
	}
	login, err := authn.Resolve(ctx, authn.DefaultKeychain, target)
	if err != nil {
		// The cause is left out, since it may quote the file or what a credential helper printed.
		return nil, fmt.Errorf("the login for %s cannot be read; check Docker's config.json and the credential "+
			"helper that it names", target.RegistryStr())
	}
	return login, nil
}

func authFiles() []string {
	if file := os.Getenv("REGISTRY_AUTH_FILE"); file != "" {
		return []string{file}
	}
	files := []string{fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid())}
	if folder := os.Getenv("XDG_RUNTIME_DIR"); folder != "" {
		files[0] = filepath.Join(folder, "containers/auth.json")
	}
	if folder, err := os.UserConfigDir(); err == nil {
		files = append(files, filepath.Join(folder, "containers/auth.json"))
	}
	return files
}

// findLogin returns the entry for the repository, or else for the nearest namespace or registry above it, or nil.
func findLogin(file, repository string) (authn.Authenticator, error) {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var content struct{ Auths map[string]authn.AuthConfig }
	if json.Unmarshal(text, &content) != nil {
		return nil, fmt.Errorf("%s is not a valid file of logins", file) // the cause may quote a secret
	}
	if rest, isHub := strings.CutPrefix(repository, name.DefaultRegistry+"/"); isHub {
		repository = "docker.io/" + rest
	}
	for key := repository; key != "." && key != "/"; key = path.Dir(key) {
		if login := content.Auths[key]; login.Password != "" || login.IdentityToken != "" {
			return authn.FromConfig(login), nil
		}
	}
	return nil, nil
}
