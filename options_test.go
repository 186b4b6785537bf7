package temper_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestWorkersDoNotChangeTheBytes(t *testing.T) {
	b := build(t)
	b.mustOptimize(temper.Options{Train: []string{"{} return"}, SaveProfile: b.path("counts")})
	profiles := []string{b.path("counts"), b.path("counts")}
	written := func(workers int) [][]byte {
		b.mustOptimize(temper.Options{Report: b.path("page"), Profiles: profiles, All: true, Workers: workers})
		instrumenting := temper.InstrumentOptions{Output: b.path("counting"), Counts: "counts", Workers: workers}
		converting := temper.ConvertOptions{
			Format: "fdata", Output: b.path("fdata"), Binary: b.program, Workers: workers,
		}
		for _, err := range []error{
			errorOf(temper.Instrument(t.Context(), b.program, instrumenting, nil)),
			errorOf(temper.ConvertProfile(t.Context(), profiles, converting, nil)),
			errorOf(temper.VerifyWith(t.Context(), b.program, b.path("out"), temper.VerifyOptions{Workers: workers})),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		b.wantSameBehaviour(b.path("counting"))
		return [][]byte{b.read("out"), b.read("page"), b.read("counting"), b.read("fdata")}
	}
	if !slices.EqualFunc(written(1), written(5), bytes.Equal) {
		t.Error("five workers write other files than one")
	}
}

func TestWarningsHaveCausesAndTheReportHasTheCallersWords(t *testing.T) {
	b := build(t)
	thin := b.write("thin.fdata", "no_lbr cpu-clock:\n1 work 0 1\n")
	opts := temper.Options{Report: b.path("page"), Profiles: []string{thin}}
	summary := b.mustOptimize(opts)
	if len(summary.Warnings) != 1 || summary.Warnings[0].Cause != temper.ThinProfile {
		t.Fatalf("the warnings are %#v", summary.Warnings)
	}
	warning := summary.Warnings[0]
	encoded, err := json.Marshal(warning)
	if err != nil || string(encoded) != fmt.Sprintf("%q", warning.Text) || flag.MatchString(warning.Text) {
		t.Errorf("in JSON the warning is %s, with the error %v", encoded, err)
	}
	if !bytes.Contains(b.read("page"), []byte("More samples, or Options.Train, will")) {
		t.Error("the report does not name the library's option")
	}

	var worded []temper.Warning
	opts.ReportWording.Train = "the 'train' rule</script>"
	opts.ReportWording.Warning = func(w temper.Warning) string {
		worded = append(worded, w)
		return w.Text
	}
	testenv.Output(t, testenv.Need(t, "objcopy"), "--add-section", ".debug_info="+thin, b.program) // gives a warning
	summary = b.mustOptimize(opts)
	if !bytes.Contains(b.read("page"), []byte(`or the \'train\' rule\u003C/script\u003E, will`)) {
		t.Error("the report does not have the caller's term, escaped")
	}
	// The page's verdict tells of a thin profile.
	listed := slices.DeleteFunc(summary.Warnings, func(w temper.Warning) bool { return w.Cause == temper.ThinProfile })
	if len(listed) == 0 || !slices.Equal(worded, listed) {
		t.Errorf("the caller was asked to word %q", worded)
	}
}
