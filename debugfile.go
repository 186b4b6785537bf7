package temper

// DebugFiles says where separate debug files are read and written. With the zero value, a program's debug file is
// looked for where gdb looks, and if one is found, the output gets a new one that describes the copies too.
//
// A folder among these is laid out like /usr/lib/debug, with each file at .build-id/XX/REST.debug. For an application,
// both must be folders.
type DebugFiles struct {
	// Input is the program's debug file, or a folder to search before the usual places. It may also be the program from
	// before it was stripped, or an unpacked debug package. It is an error if a single program's is not there.
	Input string
	// Output is the path of the new debug file. It is a folder if one has that name, or if it ends in a slash, and what
	// that folder holds stays. If the program has DWARF of its own, that moves to the new file.
	//
	// By default a single program's is the output's path with ".debug" appended, and those of an application are in its
	// output.
	Output string
	// Ignore looks for no debug file, and writes none. DWARF that is in the program itself is still kept.
	Ignore bool
}
