package lift

// Reason says why a function is left alone.
type Reason string

// The reasons. Users see them, and scripts may match them.
const (
	Eligible        Reason = ""
	NoFrames        Reason = "no unwind table"
	UnknownFrames   Reason = "unwind table not understood"
	FramesReadPC    Reason = "unwind table reads the pc"
	SignsWithPC     Reason = "return address signed with the pc"
	SignalFrame     Reason = "signal frame"
	LinkageTable    Reason = "PLT"
	Undecodable     Reason = "undecodable bytes"
	DataInCode      Reason = "data in code"
	NearLiteral     Reason = "literal load with no register"
	OutOfReach      Reason = "out of reach"
	Overlapping     Reason = "overlapping instructions"
	LookedUpByPC    Reason = "looked up by pc"
	BetweenBounds   Reason = "in a range that is tested"
	UnknownTable    Reason = "listed in an unknown section"
	UnknownRuntime  Reason = "unknown personality routine"
	CallsItsInside  Reason = "retpoline or inner call"
	SplitStack      Reason = "split stack"
	TextRelocations Reason = "text relocations"
	PatchableEntry  Reason = "patchable entry"
	DebuggerHook    Reason = "debugger hook"
	Traced          Reason = "probed by eBPF tracers"
	ReadByTracers   Reason = "read by eBPF tracers"
	GoAssembly      Reason = "Go assembly"
	GoSpecial       Reason = "special to the Go runtime"
	GoChecksummed   Reason = "Go FIPS module"
)
