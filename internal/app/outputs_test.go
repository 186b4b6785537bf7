package app

import (
	"os"
	"testing"

	"github.com/temper-opt/temper/internal/pipeline"
)

func TestOtherFilesStayApartFromImages(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Symlink("in", "link"); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		input     string
		opts      pipeline.Options
		isAllowed bool
	}{
		{"oci:in:a", pipeline.Options{Output: "oci:in:b", Report: "in.html", SaveProfile: "counts"}, true},
		{"oci:in:a", pipeline.Options{Output: "oci:in:b", Profiles: []string{"in/counts"}}, true},
		{"docker://localhost/in", pipeline.Options{Report: "page"}, true},
		{"oci:in:a", pipeline.Options{Report: "in/index.json"}, false},
		{"oci:in:a", pipeline.Options{Report: "link/index.json"}, false},
		{"oci-archive:in.tar", pipeline.Options{Output: "oci:out", SaveProfile: "in.tar"}, false},
		{"oci:in:a", pipeline.Options{Output: "docker-archive:out.tar:a:b", Report: "./out.tar"}, false},
		{"oci:in:a", pipeline.Options{Output: "oci-archive:counts", Profiles: []string{"counts"}}, false},
	} {
		o := test.opts
		if err := checkBesideImages(test.input, &o, o.Profiles); (err == nil) != test.isAllowed {
			t.Errorf("%s to %q, with %q, %q and %q: %v", test.input, o.Output, o.Report, o.SaveProfile, o.Profiles, err)
		}
	}
}
