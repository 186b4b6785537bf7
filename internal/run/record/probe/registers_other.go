//go:build !amd64

package probe

import "errors"

// No thread is seized on other architectures, so the rest of this file is never called.
const canTrace = false

type registers struct{}

func readRegisters(int) (registers, error)           { return registers{}, errors.ErrUnsupported }
func (registers) write(int) error                    { return errors.ErrUnsupported }
func (registers) pc() uint64                         { return 0 }
func (registers) call() (systemCall, bool)           { return systemCall{}, false }
func (r registers) withResult(int64) registers       { return r }
func (r registers) aboutToCall(systemCall) registers { return r }
