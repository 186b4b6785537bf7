package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/temper-opt/temper/internal/testkit/imagetest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// putWordsImage writes an image whose entry point is a script, which a program of the machine interprets.
func putWordsImage(t *testing.T, dir string, machine testenv.Machine) v1.Descriptor {
	layer := imagetest.Layer{
		ociProgram(t, "opt/words", buildWords(t, machine)),
		imagetest.File("bin/start", "#!/opt/words 300\n").WithMode(0o755),
	}
	config := v1.Config{Entrypoint: []string{"start"}}
	return imagetest.Image{Platform: "linux/" + machine.GOARCH(), Config: config, Layers: []imagetest.Layer{layer}}.
		Put(t, dir)
}

func digestsIn(t *testing.T, name string) (digests []v1.Hash) {
	var index v1.IndexManifest
	must(t, json.Unmarshal([]byte(ociSkopeo(t, "inspect", "--raw", name)), &index))
	for _, entry := range index.Manifests {
		digests = append(digests, entry.Digest)
	}
	return digests
}

func TestOCIBothPlatformsOfAnIndex(t *testing.T) {
	t.Parallel()
	dir, emulator := t.TempDir(), testenv.AArch64.Launcher(t)[0]+" -cpu max"
	native, foreign := putWordsImage(t, dir, testenv.X86), putWordsImage(t, dir, testenv.AArch64)
	in := imagetest.Tag(t, dir, "in", imagetest.PutIndex(t, dir, native, foreign))
	half, both := "oci:"+dir+":half", "oci:"+dir+":both"
	onArm := func(out string, flags ...string) []string {
		return append([]string{"optimize", half, "-o", out, "--platform", "linux/arm64"}, flags...)
	}

	temper(t, nil, "optimize", in, "-o", half, "--train", "{}", "--emulator", emulator)
	ociWant(t, "the other platform", digestsIn(t, half)[1], foreign.Digest)
	ociFails(t, "name one with --emulator qemu-aarch64-static", onArm(both, "--train", "{}")...)
	ociFails(t, "name one with --emulator qemu-aarch64-static", onArm(both, "--train", emulator+" {}")...)
	ociFails(t, "no static program", onArm(both, "--train", "{}", "--emulator", "sh")...)
	ociFails(t, "no gain or loss can be measured", onArm(both, "--train", "{}", "--min-gain", "1%")...)

	counts := filepath.Join(t.TempDir(), "counts")
	trains := onArm(both, "--train", "{}", "--emulator", emulator, "--compare", "--save-profile", counts)
	got := temper(t, nil, trains...)
	wantText(t, got.stdout, `100.0%  /opt/words\n(?s:.*)platform +linux/arm64\n.*\nNothing was timed.*\nExit status`)
	ociWant(t, "the first platform", digestsIn(t, both)[0], digestsIn(t, half)[0])
	fromProfile := "oci:" + dir + ":profiled"
	temper(t, nil, onArm(fromProfile, "--profile", counts)...)
	ociWant(t, "the output from the saved profile", digestsIn(t, fromProfile), digestsIn(t, both))

	wantText(t, temper(t, nil, "verify", in, both).stdout, `/opt/words for linux/amd64\n +/opt/words for linux/arm64`)
	got = temper(t, nil, "compare", in, both, "--platform", "linux/arm64", "--emulator", emulator, "--run", "{}")
	wantText(t, got.stdout, `^Nothing was timed`)

	// A fault in either platform's image must show, although the other is a correct rewrite.
	var index v1.IndexManifest
	must(t, json.Unmarshal([]byte(ociSkopeo(t, "inspect", "--raw", half)), &index))
	other := imagetest.Image{Platform: "linux/arm64", Layers: []imagetest.Layer{{imagetest.File("a", "b")}}}.Put(t, dir)
	damaged := imagetest.Tag(t, dir, "damaged", imagetest.PutIndex(t, dir, index.Manifests[0], other))
	ociFails(t, "does not start with the same layers", "verify", in, damaged)
}

func wantText(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("there is no %q in:\n%s", pattern, text)
	}
}
