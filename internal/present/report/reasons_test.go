package report

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryReasonIsExplained(t *testing.T) {
	source, err := os.ReadFile("../../lift/reasons.go")
	check(t, err)
	unsafe := regexp.MustCompile(`Reason = "(.+)"`).FindAllSubmatch(source, -1)
	if len(unsafe) == 0 {
		t.Fatal("package lift declares its reasons elsewhere")
	}
	reasons := []string{ruledOut, leftOut, notProved, noSamples, noCounts}
	for _, match := range unsafe {
		reasons = append(reasons, string(match[1]))
	}
	for _, reason := range reasons {
		e := explain(reason, Terms{})
		if !strings.HasSuffix(e.Why, ".") || !strings.HasSuffix(e.Remedy, ".") {
			t.Errorf("reasons.go must say why, and what can be done, for %q; it has %+v", reason, e)
		}
	}
}
