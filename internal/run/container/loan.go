package container

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/namespace"
)

// A Loan lets an entry point that starts as root use other users too, as with chown and su, when the caller is not
// root. It lends the caller's subordinate ids.
//
// Each process that enters asks the caller for them on a socket. It could not run newuidmap itself, since it may be
// traced for sampling, and a set-user-ID program then gains nothing.
type Loan struct {
	ids      namespace.Subordinates
	listener *net.UnixListener
	serving  sync.WaitGroup
	began    time.Time
	root     string
	// mounts has the sources that were the caller's own. The others may belong to a container engine.
	mounts []string
}

// NeedsLoan reports whether the entry point starts as root, and would have no other user without a [Loan].
// It fails if the root does not know the user.
func NeedsLoan(root, user string) (bool, error) {
	u, err := lookUpUser(root, user)
	return u.uid == 0 && u.gid == 0 && os.Geteuid() != 0, err
}

// Lend gives the root's files to their owners. The caller must end the loan.
func Lend(spec Spec, owners []namespace.Owner) (*Loan, error) {
	ids, err := namespace.FindSubordinates()
	if err != nil {
		return nil, err
	}
	const coarseClock = 20 * time.Millisecond // files are stamped by one that lags
	l := &Loan{ids: ids, began: time.Now().Add(-coarseClock), root: spec.Root}
	for _, m := range spec.Mounts {
		var status syscall.Stat_t
		if syscall.Stat(m.Source, &status) == nil && int(status.Uid) == os.Geteuid() {
			l.mounts = append(l.mounts, m.Source)
		}
	}
	l.listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: "@temper-" + rand.Text()})
	if err != nil {
		return nil, err
	}
	if err := ids.HandOut(spec.Root, owners); err != nil {
		_ = l.End() // the first error says more
		return nil, err
	}
	l.serving.Go(l.serve)
	return l, nil
}

// AddTo returns a spec that runs with the loan, or as it is if that is nil.
func (l *Loan) AddTo(spec Spec) Spec {
	if l != nil {
		spec.Lender = l.listener.Addr().String()
	}
	return spec
}

// End makes the root, and what was written in the mounts, the caller's again. No process may still be running.
func (l *Loan) End() error {
	_ = l.listener.Close() // it only accepts
	l.serving.Wait()
	err := l.ids.Reclaim(l.root, time.Time{})
	for _, source := range l.mounts {
		err = errors.Join(err, l.ids.Reclaim(source, l.began))
	}
	return err
}

const granted = "granted"

func (l *Loan) serve() {
	for {
		borrower, err := l.listener.AcceptUnix()
		if err != nil {
			_ = l.listener.Close() // so that nobody waits for an answer
			return
		}
		answer := granted
		if err := l.grant(borrower); err != nil {
			answer = err.Error()
		}
		_, _ = io.WriteString(borrower, answer) // it may have been killed
		_ = borrower.Close()
	}
}

func (l *Loan) grant(borrower *net.UnixConn) error {
	raw, err := borrower.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	_ = raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if peer == nil || int(peer.Uid) != os.Geteuid() {
		return errors.New("they are another user's")
	}
	return l.ids.Map(int(peer.Pid))
}

// borrow returns once this process's user namespace has its ids.
func borrow(lender string) error {
	connection, err := net.Dial("unix", lender)
	if err != nil {
		return fmt.Errorf("cannot get its users: %w", err)
	}
	defer func() { _ = connection.Close() }()
	if answer, _ := io.ReadAll(connection); string(answer) != granted {
		return fmt.Errorf("cannot get its users: %s", answer)
	}
	return nil
}

// borrowingAttributes asks for a user namespace with no ids yet. An exec there keeps only the ambient capabilities.
func borrowingAttributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS}
	for capability := range 64 {
		if capability == unix.CAP_SYS_ADMIN || rootCapabilities.Has(capability) {
			attr.AmbientCaps = append(attr.AmbientCaps, uintptr(capability))
		}
	}
	return attr
}
