package workload

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/profile/load"
)

const (
	readyLimit    = 5 * time.Minute // a counting copy starts slowly, and a database may have to recover
	probeLimit    = 5 * time.Second
	probeInterval = 50 * time.Millisecond
)

// A probe says whether the server is up. Its error ends the turn.
type probe func(context.Context) (bool, error)

// probe returns nil if nothing says when the server is ready.
func (r *runner) probe() probe {
	isAddress := regexp.MustCompile(`^(\[[^\s\]]+\]|[\w.-]*):\d+$`)
	switch {
	case r.Ready == "":
		return nil
	case strings.HasPrefix(r.Ready, "http://"), strings.HasPrefix(r.Ready, "https://"):
		return r.answersRequest
	case isAddress.MatchString(r.Ready):
		return r.acceptsConnection
	}
	return r.passesCommand
}

func (r *runner) acceptsConnection(ctx context.Context) (bool, error) {
	connection, err := (&net.Dialer{Timeout: probeLimit}).DialContext(ctx, "tcp", r.Ready)
	if err != nil {
		return false, context.Cause(ctx)
	}
	return true, connection.Close()
}

func (r *runner) answersRequest(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.Ready, nil)
	if err != nil {
		return false, fmt.Errorf("%s is not a valid URL", load.Redact(r.Ready))
	}
	client := http.Client{Timeout: probeLimit, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return false, context.Cause(ctx)
	}
	return response.StatusCode < http.StatusBadRequest, response.Body.Close()
}

func (r *runner) passesCommand(ctx context.Context) (bool, error) {
	run, _ := r.runOptions(false)
	result, err := r.shell.Run(ctx, r.Ready, run)
	return result.Status.Success(), err
}

// checkVacant fails if another server would take the load.
func (r *runner) checkVacant(ctx context.Context, isReady probe) error {
	if isReady == nil {
		return nil
	}
	ready, err := isReady(ctx)
	if err == nil && ready {
		const format = "%q says that the server is ready before it has been started; stop the one that answers"
		return fmt.Errorf(format, load.Redact(r.Ready))
	}
	return err
}

func (r *runner) awaitReady(ctx context.Context, s *server, isReady probe) error {
	if isReady == nil {
		return nil
	}
	for deadline := time.Now().Add(readyLimit); time.Now().Before(deadline); time.Sleep(probeInterval) {
		if err := s.checkRunning(ctx); err != nil {
			return err
		}
		if ready, err := isReady(ctx); ready || err != nil {
			return err
		}
	}
	return fmt.Errorf("the server was not ready after %v, by %q", readyLimit, load.Redact(r.Ready))
}
