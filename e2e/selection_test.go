package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
)

// With only some functions copied, exceptions pass through copies and originals by turns.
func TestOnlyAndSkip(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("fixtures/sample.cc", "g++ -O2 pie"))
	_, outermost := p.lookUp(t, "outermost")
	address := fmt.Sprintf("%#x", outermost.Value)
	named, others := []string{"innermost", "outermost"}, []string{"middle", "main"}
	for _, m := range []mode{{kind: fromProfile}, {kind: shuffled, seed: 1}} {
		for _, c := range []struct {
			flag              string
			copied, notCopied []string
		}{{"--only", named, others}, {"--skip", others, named}} {
			t.Run(m.String()+c.flag, func(t *testing.T) {
				dir := p.rewrite(t, m, c.flag, "innermost", c.flag, address)
				checkCopies(t, p, dir, c.copied, c.notCopied)
				got := observe(t, nil, filepath.Join(dir, executableName), unseenArgument)
				checkSameBehaviour(t, "unseen", got, p.unseen)
			})
		}
	}
}
