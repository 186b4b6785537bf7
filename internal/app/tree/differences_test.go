package tree

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestDifferencesAndLoss(t *testing.T) {
	// The commands run in the output.
	for _, c := range []struct{ command, mismatch, lost string }{
		{"true", "", ""},
		{"rm text", "text is missing", ""},
		{"echo >notes", "notes is not in the original", "notes"},
		{"mkdir empty/mine", "empty/mine is not in the original", "empty/mine"},
		{"printf abd >text", "text has other content", "text"},
		{"echo >kept", "kept is no longer a program", "kept"},
		{"cp ../app/twin twin", "twin is no longer the same as a", ""},
		{"cp -p a x; mv x hard", "hard has other hard links", ""},
		{"ln -sf kept link", "link leads to kept, not a", "link"},
		{"rmdir empty; echo >empty", "empty is another kind of file", "empty"},
		{"chmod u+s kept", "kept has the mode urw-r--r--", ""},
		{"chmod 777 .", ". has the mode", ""},
		{"touch -t 200101010000 text", "text has another modification time", ""},
	} {
		t.Run(c.command, func(t *testing.T) {
			top := enter(t)
			lay(t, "app/a=ELF", "app/hard => app/a", "app/twin=ELF", "app/kept=ELF2", "app/text=abc", "app/empty/",
				"app/link -> "+top+"/app/a", "app/out -> ../new", "new=NEW")
			tree := read(t, "app")
			write(t, tree, "out", Replacements{"a": "new"})
			testenv.Output(t, "sh", "-c", "cd out && "+c.command)

			lost, err := tree.Loss(t.Context(), "out")
			check(t, err)
			wantList(t, []string{lost}, c.lost)
			differences, err := tree.Differences(t.Context(), read(t, "out"))
			if c.mismatch != "" {
				wantError(t, err, c.mismatch)
			} else if !slices.Equal(differences, []Difference{{"a", top + "/app/a", top + "/out/a"}}) {
				t.Errorf("got %+v and %v", differences, err)
			}
		})
	}
}

func TestWhatTheInputLinksToWouldBeLost(t *testing.T) {
	enter(t)
	lay(t, "out/program=NEW", "app/program -> ../out/program")
	lost, err := read(t, "app").Loss(t.Context(), "out")
	check(t, err)
	wantList(t, []string{lost}, "program")
}
