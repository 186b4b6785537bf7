package stress_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/bench/internal/stress"
	"github.com/temper-opt/temper/bench/internal/stress/stresstest"
)

func TestFlagsChooseTheRewrite(t *testing.T) {
	writesArguments := stresstest.Rewriter(t, `echo "$@" >"$4"; echo '{"copied": 1}'`).Temper
	for given, want := range map[string]string{
		"-seed 7":   "optimize in -o DIR/out --json --all --blocks=shuffle --seed 7 --cold-blocks copy\n",
		"-counting": "instrument in -o DIR/out --json --counts DIR/out.counts\n",
	} {
		var options stress.Options
		flags := flag.NewFlagSet("test", flag.ContinueOnError)
		options.AddFlags(flags)
		stresstest.WantError(t, flags.Parse(append(strings.Fields(given), "-temper", writesArguments)), "")
		err := options.InFolder(t.Context(), func(r stress.Rewriter, dir string) error {
			out := filepath.Join(dir, "out")
			if _, err := r.Rewrite(t.Context(), "in", out); err != nil {
				return err
			}
			arguments, err := os.ReadFile(out)
			got := strings.ReplaceAll(string(arguments), dir, "DIR")
			if got != want {
				t.Errorf("%s ran temper with %q, want %q", given, got, want)
			}
			return err
		})
		stresstest.WantError(t, err, "")
	}
}
