package report

import "github.com/temper-opt/temper/internal/lift"

// The reasons for which an eligible function has no copy.
const (
	ruledOut  = "ruled out"
	leftOut   = "not worth a copy"
	notProved = "copy not proved"
	// With these two, a function is known only by the calls that others make to it.
	noSamples = "no samples of its own"
	noCounts  = "no counts of its own"
)

// explanation says why a function has no copy, and what can be done about that.
type explanation struct {
	Why    string `json:"why"`
	Remedy string `json:"remedy"`
}

// wordReason returns a reason as the table shows it.
func wordReason(reason string, terms Terms) string {
	if reason == ruledOut {
		return ruledOut + " by " + terms.Only + " or " + terms.Skip
	}
	return reason
}

// explainAll returns the explanations that the functions need, by the reasons as the table shows them.
func explainAll(functions []*function, terms Terms) map[string]explanation {
	explained := map[string]explanation{}
	for _, f := range functions {
		if f.skip != "" {
			explained[wordReason(f.skip, terms)] = explain(f.skip, terms)
		}
	}
	return explained
}

func explain(reason string, terms Terms) explanation {
	switch reason {
	case ruledOut:
		return explanation{
			"It is safe to copy, but was not among the functions that were asked for.",
			"Name it in " + terms.Only + ", or take it out of " + terms.Skip + ".",
		}
	case leftOut:
		return explanation{
			"Its copy would save too little for the bytes that it adds to the file, or nothing at all.",
			"A higher limit on the file’s growth copies more of the functions that would save something.",
		}
	case notProved:
		return explanation{
			"The checker could not show that its copy does the same, so the file was made again without that copy.",
			"The output is correct as it is. The warning at the top has what a bug report on Temper needs.",
		}
	case noSamples:
		return explanation{
			"Its callers seem to call it, but no sample fell in the function itself, so it takes little time and " +
				"there is nothing to order its blocks by.",
			"More samples, or " + terms.Train + ", would show how it runs.",
		}
	case noCounts:
		return explanation{
			"Blocks that call it ran, but the profile has nothing on the function itself. Either those blocks were " +
				"left before the call, or it had no counters, or it is new in this build.",
			"If it does run, profile this build with counters in every function, as " + terms.Train + " does.",
		}
	}
	return explainUnsafe(lift.Reason(reason))
}

func explainUnsafe(reason lift.Reason) explanation {
	const (
		nothing     = "Nothing needs doing: it works as before, and its callers can still be optimized."
		ifItMatters = "If it takes much of the time, "
	)
	return map[lift.Reason]explanation{
		lift.NoFrames: {
			"Temper finds a function’s extent and its stack frames in its unwind table, and this one has none.",
			"Compile it with -fasynchronous-unwind-tables, or give assembly .cfi directives. " +
				"For C code in a Go program, link with -ldflags=-linkmode=external.",
		},
		lift.UnknownFrames: {
			"Its unwind table is damaged, overlaps another or has unknown operations, so a copy could not be unwound.",
			"If it is written in assembly, check its .cfi directives.",
		},
		lift.FramesReadPC: {
			"Its unwind table calculates with the address of the code, and would be wrong for a copy.", nothing,
		},
		lift.SignsWithPC: {
			"The signature of its return address depends on the address of the code, which differs in a copy.",
			ifItMatters + "compile it without +pc in -mbranch-protection.",
		},
		lift.SignalFrame: {
			"Signal handlers return through it, and unwinders must find it at its old address.", nothing,
		},
		lift.LinkageTable: {
			"These are the linker’s stubs for calling other modules. Their unwind table holds only at this address.",
			"Nothing needs doing: the copies skip the stubs where they can.",
		},
		lift.Undecodable: {
			"Some of its bytes are not instructions that Temper knows, so it cannot tell what a copy would do.",
			"If they are data, move them to .rodata.",
		},
		lift.DataInCode: {
			"Something reads its bytes as data, so Temper cannot tell all of its instructions from that data.",
			"If it holds a table, move that to .rodata.",
		},
		lift.NearLiteral: {
			"It loads a constant that must lie within 1 MiB, into a register that cannot hold the constant’s address.",
			"Form the address with adrp, as compilers do unless they are given -mcmodel=tiny.",
		},
		lift.OutOfReach: {
			"It lies more than 128 MiB before the end of the program’s memory, so no branch would reach its copy.",
			"Allocate the program’s largest arrays when it runs.",
		},
		lift.Overlapping: {
			"A branch leads into the middle of one of its instructions, so its blocks cannot be moved apart.", nothing,
		},
		lift.LookedUpByPC: {
			"The program holds an address inside it, and might not recognize the same place in a copy.",
			"In a fixed-address program a mere number can look like such an address. Linking with -pie avoids that.",
		},
		lift.BetweenBounds: {
			"The program may test whether code lies in a range that holds it, and a copy would lie outside.",
			ifItMatters + "move its work to a function outside that range.",
		},
		lift.UnknownTable: {
			"A section that Temper does not know refers to its code, and would not describe a copy.",
			"If the program does not need that section when it runs, build it without.",
		},
		lift.UnknownRuntime: {
			"Its exceptions are handled by a runtime that Temper does not know, and that might misread a copy.",
			"If it is C, C++, Rust or Ada, optimize the file before stripping it, so that the runtime has a name.",
		},
		lift.CallsItsInside: {
			"It calls into its own code or changes its return address, as a retpoline does.",
			ifItMatters + "and your machines need no retpolines, compile without them.",
		},
		lift.SplitStack: {
			"It grows its stack through __morestack, which relies on the exact code after that call.",
			"Compile it without -fsplit-stack, if the program allows that.",
		},
		lift.TextRelocations: {
			"The loader writes addresses into its code, and would not write them into a copy.",
			"Compile it with -fPIC.",
		},
		lift.PatchableEntry: {
			"Its entry has room for a tracer to patch, and calls of a copy would miss that patch.",
			"If nothing patches it, compile it without -fpatchable-function-entry or the like.",
		},
		lift.DebuggerHook: {
			"Debuggers stop at its old address to learn of events, and would miss the calls of a copy.", nothing,
		},
		lift.Traced: {
			"Tracers such as OpenTelemetry’s find it by its name and probe its code, and would miss a copy.", nothing,
		},
		lift.ReadByTracers: {
			"OpenTelemetry decodes it to find the Go runtime’s variables, and would be misled by any change.", nothing,
		},
		lift.GoAssembly: {
			"It is written in assembly, which may have inner entry points or compare addresses, so a copy could " +
				"behave differently.",
			"No option changes that, and little is lost: such code is laid out by hand already. " +
				ifItMatters + "only fewer calls will help.",
		},
		lift.GoSpecial: {
			"The Go runtime has a rule of its own for this function when it walks a stack, or uses it to tell " +
				"the program which function a pc is in.",
			nothing,
		},
		lift.GoChecksummed: {
			"It is part of Go’s FIPS module, which checks its own code against a checksum.", nothing,
		},
	}[reason]
}
