package prose

import "testing"

func TestFirstFew(t *testing.T) {
	letters := []string{"a", "b", "c", "d"}
	for n, want := range []string{"", "a", "a, b", "a, b and 1 more", "a, b and 2 more"} {
		if got := FirstFew(letters[:n], 2); got != want {
			t.Errorf("%d items give %q, want %q", n, got, want)
		}
	}
}
