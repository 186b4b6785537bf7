// Package temper makes a linked x86-64 or AArch64 Linux program faster by laying out its code from a profile.
//
// [Optimize] is the whole job. [Instrument] writes a copy that gathers a profile wherever it runs, and [Record] samples
// a program as it is. [Verify] checks a written program against its original, [Compare] times two programs, and
// [OriginalAddresses] maps the addresses of a crash back. [DescribeProfile], [MergeProfiles] and [ConvertProfile] work
// on profiles of any format.
//
// # Applications
//
// Optimize, Instrument, Verify and Compare also take a whole application in a program's place:
//
//   - A folder, such as /usr/lib/llvm-22. In commands, {} stands for the folder, and the output is a folder too.
//   - [System], for whatever installed files the commands run. The output is a folder with only the replaced files,
//     which [Command] puts to use. Instrument does not take it.
//   - An image, named oci:DIR:TAG, oci-archive:FILE, docker-archive:FILE or docker://REFERENCE. In commands, {} runs
//     its entry point, and the output is the image with one more layer.
//
// # Errors
//
// Use [errors.As] to find a [RefusedError], [TrainingError], [ProfileMismatchError], [VerificationError],
// [DifferenceError] or [GainError], and [errors.Is] to find [ErrNothingToCopy]. A function whose context ends before
// its work is done writes no output, and returns an error that matches the context's own, such as [context.Canceled].
package temper

// Progress is told of each stage as it starts. A stage that has steps is told again after each; for the others, total
// is zero. In an application, the stage of a module starts with its name, as in "libc.so.6: verifying". Wherever a
// function takes one, it may be nil.
type Progress func(stage string, done, total int)
