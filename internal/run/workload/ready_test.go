package workload

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/proctree"
)

func TestURLs(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a redirect to another server was followed")
	}))
	defer other.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("/up", func(http.ResponseWriter, *http.Request) {})
	routes.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	routes.Handle("/moved", http.RedirectHandler("/absent", http.StatusFound))
	selfSigned := httptest.NewTLSServer(routes)
	defer selfSigned.Close()
	for path, want := range map[string]string{"/up": "", "/away": "", "/moved": "status 404"} {
		obstacle, err := request(t.Context(), selfSigned.URL+path)
		if err != nil || (obstacle == "") != (want == "") || !strings.Contains(obstacle, want) {
			t.Errorf("%s: got %q, %v", path, obstacle, err)
		}
	}
}

func TestProbeThatHangsLeavesNothing(t *testing.T) {
	r := runner{Options: Options{Setup: Setup{Ready: "sleep 1000"}}, shell: &launch.Shell{}, output: shared(nil)}
	obstacle, err := r.probe(t.Context(), time.Millisecond)
	if err != nil || !strings.Contains(obstacle, "did not end") {
		t.Errorf("got %q, %v", obstacle, err)
	}
	if left := proctree.Children(os.Getpid()); len(left) > 0 {
		t.Errorf("%v are still there", left)
	}
}

func TestNeverReadyQuotesTheServer(t *testing.T) {
	inParallel(t)
	setup := Setup{
		Serve: "echo waiting for a lock; touch said; exec sleep 1000",
		Ready: "until [ -e said ]; do sleep 0.01; done; sleep 0.2; false",
	}
	_, _, err := take(t, Options{Setup: setup, Commands: []string{"true"}, readyLimit: time.Millisecond})
	if err == nil || !strings.Contains(err.Error(), `the server last printed "waiting for a lock"`) {
		t.Errorf("got %v", err)
	}
}
