package modulename

import "testing"

func TestLikeness(t *testing.T) {
	const name = "lib/a/libfoo.so.1.2"
	closestFirst := []string{"/opt/lib/a/libfoo.so.1.2", "lib/a/libfoo.so.2", "b/libfoo.so.1.2", "libfoo.so.3.0.1"}
	for i := 1; i < len(closestFirst); i++ {
		if now := Likeness(name, closestFirst[i]); now == 0 || now >= Likeness(name, closestFirst[i-1]) {
			t.Errorf("%s should be alike, but less so than %s", closestFirst[i], closestFirst[i-1])
		}
	}
	if Likeness(name, "lib/a/libbar.so.1.2") != 0 {
		t.Error("a library of another name is alike")
	}
}
