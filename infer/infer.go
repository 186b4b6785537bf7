// Package infer turns partial or noisy counts on a control-flow graph into a valid flow.
//
// Its functions keep no state, so different graphs may be inferred from different goroutines.
package infer

import (
	"fmt"

	"github.com/temper-opt/temper/cfg"
)

// Method names a way to infer counts. The empty name means [MethodFlow].
type Method string

// The methods.
const (
	MethodFlow      Method = "flow"      // see [Flow]
	MethodPropagate Method = "propagate" // see [Propagate]
)

// Methods lists the methods, the default first.
func Methods() []Method { return []Method{MethodFlow, MethodPropagate} }

// Options configures [Counts]. The zero value is the default.
type Options struct {
	Method Method
	FlowOptions
	PropagateOptions
}

// Counts sets every count of g by the method that opts names. What propagation leaves unknown becomes zero.
func Counts(g *cfg.Graph, opts Options) error {
	switch opts.Method {
	case "", MethodFlow:
		return Flow(g, opts.FlowOptions)
	case MethodPropagate:
		err := Propagate(g, opts.PropagateOptions)
		if err == nil {
			givenCounts(g).store(g)
		}
		return err
	}
	return fmt.Errorf("unknown method %q: choose from %v", opts.Method, Methods())
}
