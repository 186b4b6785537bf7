package image

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// A transport is the first part of an image's name, as in containers-transports(5).
type transport string

const (
	ociLayout      transport = "oci:"
	ociArchive     transport = "oci-archive:"
	dockerArchive  transport = "docker-archive:"
	dockerRegistry transport = "docker://"
)

// A location is a parsed name.
type location struct {
	text      string
	transport transport
	path      string         // of the layout or the archive
	tag       string         // all that follows the path; may be empty
	reference name.Reference // in a registry
}

// IsName reports whether s starts as the name of an image does. A file of such a name can be given as "./oci:x".
func IsName(s string) bool { return transportOf(s) != "" }

func transportOf(text string) transport {
	all := []transport{ociLayout, ociArchive, dockerArchive, dockerRegistry}
	if at := slices.IndexFunc(all, func(t transport) bool { return strings.HasPrefix(text, string(t)) }); at >= 0 {
		return all[at]
	}
	return ""
}

func parseName(text string) (location, error) {
	l := location{text: text, transport: transportOf(text)}
	rest := text[len(l.transport):]
	switch l.transport {
	case "":
		const format = "%q is not the name of an image; start it with oci:, oci-archive:, docker-archive: or docker://"
		return l, fmt.Errorf(format, text)
	case dockerRegistry:
		var err error
		l.reference, err = parseReference(rest)
		return l, err
	}
	l.path, l.tag, _ = strings.Cut(rest, ":")
	if l.path == "" {
		return l, fmt.Errorf("%q names no file or folder", text)
	}
	return l, nil
}

func parseReference(text string) (name.Reference, error) {
	// The only "@" in a reference comes before a digest. After any other, the text must not be repeated.
	if _, digest, found := strings.Cut(text, "@"); found && !isDigest(digest) {
		return nil, errors.New("in an image's name, only a digest such as sha256:... can follow an @; " +
			"for a password, log in with docker login or skopeo login")
	}
	var options []name.Option
	if host, _, _ := strings.Cut(text, "/"); isLoopback(host) {
		options = append(options, name.Insecure)
	}
	reference, err := name.ParseReference(text, options...)
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid name; write it as docker://HOST/REPOSITORY:TAG, "+
			"with the repository in lower case", string(dockerRegistry)+text)
	}
	return reference, nil
}

func isDigest(text string) bool { return regexp.MustCompile(`^sha\d+:[0-9a-f]*$`).MatchString(text) }

// checkOCITag applies the grammar of the annotation org.opencontainers.image.ref.name.
func checkOCITag(tag string) error {
	const component = `[A-Za-z0-9]+(([-._:@+]|--)[A-Za-z0-9]+)*`
	if tag != "" && !regexp.MustCompile(`^`+component+`(/`+component+`)*$`).MatchString(tag) {
		return fmt.Errorf("%q is not a valid tag; use letters and digits, with one of -._:@+/ between them", tag)
	}
	return nil
}

// dockerTag returns a reference as manifest.json lists it, which is always with a tag.
func dockerTag(text string) (string, error) {
	tag, err := name.NewTag(text)
	if err != nil {
		return "", fmt.Errorf("%q is not a valid reference; write it as REPOSITORY:TAG, in lower case", text)
	}
	return strings.TrimSuffix(text, ":"+tag.TagStr()) + ":" + tag.TagStr(), nil
}

// sameDockerTag takes "redis" and "docker.io/library/redis:latest" to be the same.
func sameDockerTag(a, b string) bool {
	first, firstErr := name.NewTag(a)
	second, secondErr := name.NewTag(b)
	return firstErr == nil && secondErr == nil && first.Name() == second.Name()
}
