//go:build !amd64

package probe

import "errors"

// No thread is seized on other architectures, so the rest of this file is never called.
//
// On AArch64 a stop cannot be hidden from the thread. A system call that it breaks off, such as epoll_wait or a large
// write, has by then put its result in x0. The first argument was there, and the kernel shows a tracer no copy of it.
// So the call cannot be made again.
const canTrace = false

type registers struct{}

func readRegisters(int) (registers, error)           { return registers{}, errors.ErrUnsupported }
func (registers) write(int) error                    { return errors.ErrUnsupported }
func (registers) pc() uint64                         { return 0 }
func (registers) call() (systemCall, bool)           { return systemCall{}, false }
func (r registers) withResult(int64) registers       { return r }
func (r registers) aboutToCall(systemCall) registers { return r }
