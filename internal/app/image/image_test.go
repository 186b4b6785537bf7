package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
)

// everyTransport returns new names, by transport.
func everyTransport(t *testing.T) map[transport]string {
	folder := t.TempDir()
	return map[transport]string{
		ociLayout:      "oci:" + folder + "/layout:example.com/app:v1",
		ociArchive:     "oci-archive:" + folder + "/oci.tar:v1",
		dockerArchive:  "docker-archive:" + folder + "/docker.tar:example.com:5000/app:v1",
		dockerRegistry: "docker://" + imagetest.Registry(t) + "/team/app:v1",
	}
}

func digests(blobs []v1.Descriptor) (list []string) {
	for _, blob := range blobs {
		list = append(list, blob.Digest.String())
	}
	return list
}

func TestIsName(t *testing.T) {
	for _, name := range []string{"oci:a", "oci-archive:a:b", "docker-archive:a", "docker://a"} {
		want(t, IsName(name), true)
	}
	for _, name := range []string{"", "oci", "./oci:a", "docker:a", "/bin/ls"} {
		want(t, IsName(name), false)
	}
}

func TestConfig(t *testing.T) {
	image := imagetest.Image{Config: v1.Config{
		Entrypoint: []string{"a"}, Cmd: []string{"b"}, Env: []string{"C=d"}, WorkingDir: "/e", User: "f",
	}}
	got := open(t, image.WriteLayout(t, t.TempDir(), "")).Config()
	want(t, fmt.Sprint(got), "{[a] [b] [C=d] /e f}")
}

func TestEveryTransportToEveryOther(t *testing.T) {
	original := appImage().WriteLayout(t, t.TempDir(), "")
	for from, input := range everyTransport(t) {
		extend(t, original, input, Layer{})
		for to, out := range everyTransport(t) {
			t.Run(string(from+to), func(t *testing.T) {
				digest := extend(t, input, out, newApp(t))
				before, _ := unpack(t, input)
				after, root := unpack(t, out)
				want(t, list(t, root), withNewApp)
				check(t, before.CheckDerived(after))
				want(t, len(after.manifest.Layers), 4)
				want(t, slices.Equal(digests(after.manifest.Layers[:3]), digests(before.manifest.Layers)), true)
				if to == dockerArchive {
					want(t, digest, after.manifest.Config.Digest.String())
				} else {
					want(t, digest, after.top.Digest.String())
				}
				want(t, extend(t, input, out, newApp(t)), digest)
				isDocker := to == dockerArchive || from == dockerArchive && to == dockerRegistry
				for _, blob := range after.ownBlobs() {
					want(t, strings.Contains(string(blob.MediaType), "docker"), isDocker)
				}
			})
		}
	}
}

func TestUnknownFieldsAndAnnotationsAreKept(t *testing.T) {
	image := appImage()
	image.Annotations = map[string]string{"note": "a<b"}
	image.Extra = map[string]json.RawMessage{
		"future":  json.RawMessage(`{"n":12345678901234567890}`),
		"history": json.RawMessage(`[{"odd":1},{"odd":2}]`),
	}
	out := "oci:" + t.TempDir()
	extend(t, image.WriteLayout(t, t.TempDir(), ""), out, newApp(t))
	after := open(t, out)
	var config object
	check(t, json.Unmarshal(after.configText, &config))
	want(t, string(config["future"]), `{"n":12345678901234567890}`)
	want(t, string(config["history"]),
		`[{"odd":1},{"odd":2},{"comment":"faster","created":"2020-09-13T12:26:40Z","created_by":"temper"}]`)
	want(t, after.manifest.Annotations["note"], "a<b")
}

func platformImage(t *testing.T, layout, platform string) v1.Descriptor {
	return imagetest.Image{Platform: platform, Layers: layers{{file("for", platform)}}}.Put(t, layout)
}

func attestation(t *testing.T, layout string, about v1.Descriptor) v1.Descriptor {
	entry := platformImage(t, layout, "unknown/unknown")
	entry.Annotations = map[string]string{attestedDigest: about.Digest.String()}
	return entry
}

func TestOtherPlatformsStay(t *testing.T) {
	layout := t.TempDir()
	arm, mainframe := platformImage(t, layout, "linux/arm64"), platformImage(t, layout, "linux/s390x")
	ours := appImage().Put(t, layout)
	ours.Annotations = map[string]string{"note": "kept"}
	inner := imagetest.PutIndex(t, layout, arm, ours, attestation(t, layout, ours), attestation(t, layout, arm))
	input := imagetest.Tag(t, layout, "in", imagetest.PutIndex(t, layout, inner, mainframe))
	i, _ := unpack(t, input)
	for to, out := range everyTransport(t) {
		_, err := i.Write(t.Context(), out, newApp(t))
		check(t, err)
		after, root := unpack(t, out)
		want(t, list(t, root), withNewApp)
		if to == dockerArchive {
			want(t, fmt.Sprint(i.Warnings()),
				"[a docker-archive holds one platform, so the output lacks linux/arm64, linux/s390x]")
			continue
		}
		want(t, fmt.Sprint(i.Warnings()),
			"[the attestations for linux/amd64 are left out, since they describe the input]")
		replaced := ours
		replaced.Digest, replaced.Size = after.descriptor.Digest, after.descriptor.Size
		wanted := []v1.Descriptor{arm, replaced, attestation(t, layout, arm)}
		want(t, reflect.DeepEqual(after.indexes[1].entries, wanted), true)
		want(t, reflect.DeepEqual(after.indexes[0].entries[1], mainframe), true)
		listed, err := listBlobs(t.Context(), after.blobs, after.top)
		check(t, err)
		want(t, len(listed.blobs), 2+5+3*3)
		for _, blob := range listed.blobs {
			_, err := after.blobs.document(t.Context(), blob)
			check(t, err)
		}
	}
}

func TestLowestVariantIsChosen(t *testing.T) {
	layout := t.TempDir()
	unlabelled := appImage().Put(t, layout)
	unlabelled.Platform = nil
	index := imagetest.PutIndex(t, layout, platformImage(t, layout, "linux/amd64/v3"), unlabelled)
	i, _ := unpack(t, imagetest.Tag(t, layout, "", index))
	_, err := i.Write(t.Context(), "oci:"+t.TempDir(), newApp(t))
	check(t, err)
	want(t, fmt.Sprint(i.Warnings()),
		"[the index also has an image for linux/amd64/v3, which is unchanged and may be preferred]")
}

func TestLayoutThatListsPlatformsItself(t *testing.T) {
	layout, out := t.TempDir(), "oci:"+t.TempDir()
	imagetest.Tag(t, layout, "in", platformImage(t, layout, "linux/arm64"))
	extend(t, appImage().WriteLayout(t, layout, "in"), out, newApp(t))
	want(t, listImage(t, out), withNewApp)
	want(t, fmt.Sprint(open(t, out).others), "[linux/arm64]")
}

func TestIndexWithPlatformsThatWereNotSaved(t *testing.T) {
	layout, out := t.TempDir(), "oci:"+t.TempDir()
	absent := platformImage(t, t.TempDir(), "linux/arm64")
	input := imagetest.Tag(t, layout, "", imagetest.PutIndex(t, layout, absent, appImage().Put(t, layout)))
	extend(t, input, out, newApp(t))
	want(t, listImage(t, out), withNewApp)
	err := open(t, input).CheckDestination(t.Context(), "docker://"+imagetest.Registry(t)+"/app")
	wantError(t, err, "the input lacks "+absent.Digest.String())
}

func TestBadInputs(t *testing.T) {
	layout, foreign, folder := t.TempDir(), t.TempDir(), t.TempDir()
	input := appImage().WriteLayout(t, layout, "one")
	imagetest.Image{Platform: "linux/arm/v7"}.WriteLayout(t, layout, "two")
	imagetest.Tag(t, foreign, "", imagetest.PutIndex(t, foreign,
		platformImage(t, foreign, "linux/s390x"), platformImage(t, foreign, "windows/amd64")))
	chart := `{"config":{"mediaType":"chart","digest":"sha256:` + strings.Repeat("0", 64) + `"}}`
	imagetest.Tag(t, layout, "chart", imagetest.PutBlob(t, layout, types.OCIManifestSchema1, []byte(chart)))
	extend(t, input, "oci-archive:"+folder+"/oci", Layer{})
	extend(t, input, "docker-archive:"+folder+"/docker:app", Layer{})
	for name, refusal := range map[string]string{
		"app":                                       "not the name of an image",
		"oci:":                                      "names no file",
		"oci:" + folder + "/missing":                "no such file",
		"oci:" + folder:                             "it has no index.json",
		"oci:" + folder + "/oci":                    "not a folder",
		"oci:" + layout:                             "it has one, two, chart",
		"oci:" + layout + ":three":                  `no image with the tag "three"; it has one, two`,
		"oci:" + layout + ":two":                    "only for linux/arm/v7",
		"oci:" + layout + ":chart":                  "no container image",
		"oci:" + foreign:                            "only for linux/s390x, windows/amd64",
		"oci-archive:" + layout:                     "it is a folder",
		"oci-archive:" + hostFile(t, "text"):        "not a whole tar archive",
		"oci-archive:" + folder + "/docker":         "name it as docker-archive:FILE",
		"docker-archive:" + folder + "/oci":         "name it as oci-archive:FILE",
		"docker-archive:" + folder + "/docker:x":    "it has app:latest",
		"docker://127.0.0.1/Upper":                  "lower case",
		"docker://" + imagetest.Registry(t) + "/no": "the registry does not have it",
	} {
		_, err := Open(t.Context(), name, "", t.TempDir())
		wantError(t, err, refusal)
	}
}

// Older versions of Docker store a layer that occurs twice as a link, and people compress what it saves.
func TestCompressedDockerArchiveWithLinks(t *testing.T) {
	layer := entries{file("a", "1")}.Tar(t)
	diffID, _, err := v1.SHA256(bytes.NewReader(layer))
	check(t, err)
	const config = `{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["%s","%[1]s"]}}`
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(entries{
		file("./1/layer.tar", string(layer)), symlink("./2/layer.tar", "../1/layer.tar"),
		file("./c.json", fmt.Sprintf(config, diffID)),
		file("./manifest.json",
			`[{}, {"Config":"c.json","RepoTags":["a:latest"],"Layers":["1/layer.tar","2/layer.tar"]}]`),
	}.Tar(t))
	check(t, errors.Join(err, w.Close()))
	archive := "docker-archive:" + hostFile(t, compressed.String())
	want(t, listImage(t, archive+":@1"), "a=1")
	out := "docker-archive:" + t.TempDir() + "/out"
	extend(t, archive+":docker.io/library/a", out, Layer{})
	want(t, listImage(t, out), "a=1")
}

func TestAnotherTagInTheSameLayout(t *testing.T) {
	layout := t.TempDir()
	input := appImage().WriteLayout(t, layout, "in")
	before := open(t, input).top
	extend(t, input, "oci:"+layout+":out", Layer{})
	extend(t, input, "oci:"+layout+"/:out", newApp(t))
	want(t, listImage(t, "oci:"+layout+":out"), withNewApp)
	want(t, listImage(t, input), "bin/ bin/app=old data=kept")
	want(t, reflect.DeepEqual(open(t, input).top, before), true)
	_, err := Open(t.Context(), "oci:"+layout, "", t.TempDir())
	want(t, strings.HasSuffix(err.Error(), "it has in, out"), true)
	want(t, strings.Contains(list(t, layout), stagingPrefix), false)
}

func TestWritersOfOneLayoutLoseNoTag(t *testing.T) {
	input, layer := appImage().WriteLayout(t, t.TempDir(), ""), newApp(t)
	for _, layout := range []string{t.TempDir(), t.TempDir() + "/new"} {
		tags := strings.Fields("a b c d e f")
		var images []*Image
		for range tags {
			i, _ := unpack(t, input)
			images = append(images, i)
		}
		var writers errgroup.Group
		for position, tag := range tags {
			writers.Go(func() error {
				_, err := images[position].Write(t.Context(), "oci:"+layout+":"+tag, layer)
				return err
			})
		}
		check(t, writers.Wait())
		for _, tag := range tags {
			want(t, listImage(t, "oci:"+layout+":"+tag), withNewApp)
		}
	}
}

func TestBadDestinations(t *testing.T) {
	home := t.TempDir()
	layout, archive := home+"/layout", "oci-archive:"+home+"/in.tar"
	input := appImage().WriteLayout(t, layout, "in")
	untagged := appImage().WriteLayout(t, home+"/untagged", "")
	extend(t, input, archive, Layer{})
	check(t, os.Symlink("layout", home+"/link"))
	check(t, os.Link(home+"/in.tar", home+"/twin.tar"))
	cases := [][3]string{
		{input, "out", "not the name of an image"},
		{input, input, "it is the input"},
		{input, "oci:" + home + "/link/:in", "it is the input"},
		{input, "oci:" + layout, "it is the input"},
		{"oci:" + layout, input, "it is the input"},
		{untagged, untagged + ":out", "the input has no tag"},
		{untagged, "oci:" + layout, "add a tag"},
		{input, "oci:" + layout + ":a b", "not a valid tag"},
		{input, "oci:" + home, "not an OCI image layout"},
		{input, "oci:" + home + "/in.tar", "not a directory"},
		{input, "oci:" + home + "/a/b", "make the folder first"},
		{input, "oci-archive:" + home, "name a file"},
		{input, "oci-archive:" + layout + "/index.json", "would replace"},
		{input, "oci-archive:" + layout + "/oci-layout", "would replace"},
		{input, "docker-archive:" + home + "/out:Upper", "not a valid reference"},
		{archive, archive + ":other", "would replace"},
		{archive, "docker-archive:" + home + "/twin.tar", "would replace"},
		{input, "docker://" + imagetest.Registry(t) + "/app@sha256:" + strings.Repeat("0", 64), "name a tag"},
	}
	if os.Geteuid() != 0 {
		check(t, os.Mkdir(home+"/closed", 0o500))
		for _, out := range []string{"oci:%s", "oci:%s/new", "docker-archive:%s/new"} {
			cases = append(cases, [3]string{input, fmt.Sprintf(out, home+"/closed"), "permission denied"})
		}
	}
	before := list(t, home)
	for _, c := range cases {
		i, _ := unpack(t, c[0])
		wantError(t, i.CheckDestination(t.Context(), c[1]), c[2])
		_, err := i.Write(t.Context(), c[1], Layer{})
		wantError(t, err, c[2])
	}
	want(t, list(t, home) == before, true)
}

// An endingContext ends once it has been asked a number of times.
type endingContext struct {
	context.Context
	left *atomic.Int64
	end  context.CancelFunc
}

func (c endingContext) Err() error {
	if c.left.Add(-1) < 0 {
		c.end()
	}
	return c.Context.Err()
}

func TestInterruptedWriteChangesNothing(t *testing.T) {
	i, _ := unpack(t, appImage().WriteLayout(t, t.TempDir(), ""))
	layer := newApp(t)
	for _, format := range []string{"oci:%s/new", "oci:%s/empty", "oci:%s/used:out", "docker-archive:%s/archive"} {
		home := t.TempDir()
		imagetest.Image{}.WriteLayout(t, home+"/used", "out")
		check(t, os.Mkdir(home+"/empty", 0o755))
		check(t, os.WriteFile(home+"/archive", []byte("older"), 0o644))
		before, out := list(t, home), fmt.Sprintf(format, home)
		for patience := int64(0); ; patience++ {
			ctx, end := context.WithCancel(t.Context())
			ending := endingContext{ctx, new(atomic.Int64), end}
			ending.left.Store(patience)
			_, err := i.Write(ending, out, layer)
			end()
			if err == nil {
				want(t, patience > 5, true)
				break
			}
			want(t, errors.Is(err, context.Canceled), true)
			want(t, list(t, home), before)
		}
		want(t, listImage(t, out), withNewApp)
	}
}

// publicFolder can be reached by everyone, as one of t.TempDir cannot.
func publicFolder(t *testing.T) string {
	mask := syscall.Umask(0o022)
	t.Cleanup(func() { syscall.Umask(mask) })
	folder := t.TempDir()
	check(t, errors.Join(os.Chmod(folder, 0o755), os.Chmod(filepath.Dir(folder), 0o755)))
	return folder
}

func TestOutputIsAsPrivateAsTheInput(t *testing.T) {
	for _, hidden := range []string{"nothing", ".", "index.json", "blobs", "a layer"} {
		t.Run(hidden, func(t *testing.T) {
			home := publicFolder(t)
			input := appImage().WriteLayout(t, home+"/in", "")
			imagetest.Image{}.WriteLayout(t, home+"/used", "other")
			wanted := fs.FileMode(0o600)
			switch hidden {
			case "nothing":
				wanted = 0o644
			case "a layer":
				check(t, os.Chmod(home+"/in/"+blobPath(open(t, input).manifest.Layers[1].Digest), 0o600))
			default:
				check(t, os.Chmod(home+"/in/"+hidden, 0o700))
			}
			extend(t, input, "oci-archive:"+home+"/archive", newApp(t))
			want(t, stat(t, home, "archive").Mode(), wanted)
			for _, layout := range []string{home + "/new", home + "/used"} {
				extend(t, input, "oci:"+layout+":out", newApp(t))
				for _, blob := range open(t, "oci:"+layout+":out").ownBlobs() {
					want(t, stat(t, layout, blobPath(blob.Digest)).Mode(), wanted)
				}
			}
			want(t, stat(t, home, "used/index.json").Mode(), 0o644)
		})
	}
}

func TestOutputIsHiddenFromAGroupThatCannotReachTheInput(t *testing.T) {
	home := publicFolder(t)
	check(t, errors.Join(os.Mkdir(home+"/mine", 0o700), os.Mkdir(home+"/team", 0o750)))
	for folder, wanted := range map[string]fs.FileMode{"mine": 0o600, "team": 0o644} {
		input, out := appImage().WriteLayout(t, home+"/"+folder+"/in", ""), home+"/team/from-"+folder
		extend(t, input, "oci:"+out, Layer{})
		extend(t, input, "oci-archive:"+out+".tar", Layer{})
		want(t, stat(t, out, indexFile).Mode(), wanted)
		want(t, stat(t, out+".tar").Mode(), wanted)
	}
}

func TestRelativeNames(t *testing.T) {
	t.Chdir(t.TempDir())
	input := appImage().WriteLayout(t, "in", "a")
	for _, out := range []string{"oci:in:b", "oci:out/", "oci:./in/../other:c", "docker-archive:out.tar"} {
		extend(t, input, out, newApp(t))
		want(t, listImage(t, out), withNewApp)
	}
}

func TestChoosingAPlatform(t *testing.T) {
	layout := t.TempDir()
	index := func(tag string, platforms ...string) string {
		var entries []v1.Descriptor
		for _, platform := range platforms {
			entries = append(entries, platformImage(t, layout, platform))
		}
		return imagetest.Tag(t, layout, tag, imagetest.PutIndex(t, layout, entries...))
	}
	all := index("all", "linux/arm64/v9", "linux/arm64/v8", "linux/amd64", "linux/s390x")
	onlyArm := index("arm", "linux/s390x", "linux/arm64")
	for _, c := range []struct{ name, platform, chosen, refusal string }{
		{all, "", "linux/amd64", ""},
		{all, "linux/arm64", "linux/arm64/v8", ""},
		{all, "linux/arm64/v9", "linux/arm64/v9", ""},
		{onlyArm, "", "linux/arm64", ""},
		{onlyArm, "linux/arm64/v8", "linux/arm64", ""},
		{onlyArm, "linux/amd64", "", "no image for linux/amd64, only for linux/s390x, linux/arm64"},
		{all, "linux/s390x", "", "is not linux/amd64 or linux/arm64"},
		{all, "linux/amd64,linux/arm64", "", "take one, and then the next"},
	} {
		i, err := Open(t.Context(), c.name, c.platform, t.TempDir())
		if c.refusal != "" {
			wantError(t, err, c.refusal)
			continue
		}
		check(t, err)
		want(t, i.Platform(), c.chosen)
	}
	_, err := open(t, all).ChangedFrom(open(t, onlyArm).Catalog)
	wantError(t, err, `it adds an image for "linux/arm64/v9"`)
}
