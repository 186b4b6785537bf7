package workload

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/profile/load"
)

const (
	readyLimit = 5 * time.Minute  // a counting copy starts slowly, and a database may have to recover
	stuckLimit = 30 * time.Second // for a server that is idle all that time
	// A probe that hangs is tried again with twice the limit, since a command may itself wait for the server.
	probeLimit    = 5 * time.Second
	vacancyLimit  = 500 * time.Millisecond
	probeInterval = 50 * time.Millisecond
)

// NotReadyError says that a server ran, but never got ready.
type NotReadyError struct {
	Command string
	Waited  time.Duration
	// Ready is as in [Setup], and Obstacle is what it last gave.
	Ready, Obstacle string
	// LastLine is the end of what the server printed.
	LastLine string
}

func (e *NotReadyError) Error() string {
	text := fmt.Sprintf("the server %q was not ready after %v: %s", e.Command, e.Waited.Round(time.Second), e.Obstacle)
	if e.LastLine != "" {
		text += fmt.Sprintf("; the server last printed %q", e.LastLine)
	}
	return text
}

// probe asks once whether the server is up, and returns what says that it is not. Its error ends the turn.
func (r *runner) probe(ctx context.Context, limit time.Duration) (obstacle string, err error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch {
	case strings.HasPrefix(r.Ready, "http://"), strings.HasPrefix(r.Ready, "https://"):
		obstacle, err = request(limited, r.Ready)
	case regexp.MustCompile(`^(\[[^\s\]]+\]|[\w.-]*):\d+$`).MatchString(r.Ready):
		obstacle, err = connect(limited, r.Ready)
	default:
		obstacle, err = r.runProbe(limited)
	}
	return obstacle, cmp.Or(context.Cause(ctx), err)
}

func connect(ctx context.Context, address string) (obstacle string, _ error) {
	connection, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if _, isMalformed := errors.AsType[*net.AddrError](err); isMalformed {
		return "", fmt.Errorf("%s is not a valid address", address)
	}
	if err != nil {
		return err.Error(), nil
	}
	return "", connection.Close()
}

func request(ctx context.Context, url string) (obstacle string, _ error) {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil || get.URL.Hostname() == "" {
		return "", fmt.Errorf("%s is not a valid URL", load.Redact(url))
	}
	host := get.URL.Hostname()
	// A server that is started for a test seldom has a certificate that anyone has signed.
	isLoopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	security := &tls.Config{InsecureSkipVerify: isLoopback}
	client := http.Client{
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: security},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if next.URL.Host != get.URL.Host || len(earlier) >= 10 {
				return http.ErrUseLastResponse // the server has answered, which is all that was asked
			}
			return nil
		},
	}
	response, err := client.Do(get)
	if err != nil {
		return fmt.Sprintf("%s gave %q", load.Redact(url), cmp.Or(errors.Unwrap(err), err)), nil
	}
	_ = response.Body.Close() // it is not read
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Sprintf("%s answered with status %d", load.Redact(url), response.StatusCode), nil
	}
	return "", nil
}

func (r *runner) runProbe(ctx context.Context) (obstacle string, _ error) {
	run, tail := r.runOptions(false)
	run.Client = true
	job, err := r.shell.Start(r.Ready, run)
	if err != nil {
		return "", err
	}
	defer job.End()
	select {
	case <-ctx.Done():
		return fmt.Sprintf("%q did not end", r.Ready), nil
	case <-job.ShellEnded():
	}
	result, err := job.Result()
	if err != nil {
		return "", fmt.Errorf("cannot run %q: %w", r.Ready, err)
	}
	if result.Status.Success() {
		return "", nil
	}
	job.AwaitOutput()
	if result.Status.NotStarted() {
		return "", &StepError{Step: Probing, Command: r.Ready, Status: result.Status, LastLine: tail.LastLine()}
	}
	return fmt.Sprintf("%q failed (%v%s)", r.Ready, result.Status, after(tail.LastLine())), nil
}

// checkVacant fails if another server would take the load.
func (r *runner) checkVacant(ctx context.Context) error {
	if r.Ready == "" {
		return nil
	}
	obstacle, err := r.probe(ctx, vacancyLimit)
	if err == nil && obstacle == "" {
		const format = "%q says that the server is ready before it has been started; " +
			"stop the one that answers, or remove what an earlier one left"
		return fmt.Errorf(format, load.Redact(r.Ready))
	}
	return err
}

func (r *runner) awaitReady(ctx context.Context, s *server) error {
	whileRunning, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.job.AllEnded():
			cancel()
		case <-whileRunning.Done():
		}
	}()
	a := watchActivity(s.job)
	for limit := probeLimit; ; {
		began := time.Now()
		obstacle, err := r.obstacle(whileRunning, s, a, limit)
		if err := cmp.Or(s.checkRunning(ctx), err); err != nil || obstacle == "" {
			return err
		}
		if time.Since(began) >= limit {
			limit *= 2
		}
		a.look()
		if waited := a.age(); waited > cmp.Or(r.readyLimit, readyLimit) || a.idleFor(stuckLimit) {
			return &NotReadyError{s.command, waited, r.Ready, obstacle, s.tail.LastLine()}
		}
		_ = pause(whileRunning, probeInterval) // the next check sees why it was cut short
	}
}

// obstacle returns nothing if the server is ready. If the setup does not say how to tell, it goes by the processes.
func (r *runner) obstacle(ctx context.Context, s *server, a *activity, limit time.Duration) (string, error) {
	switch {
	case r.Ready != "":
		return r.probe(ctx, limit)
	case listens(s.job), a.idleFor(serverPatience):
		return "", nil
	}
	return "it neither listens on a socket nor has gone idle", nil
}
