// Package e2e tests the temper command from outside, on real programs that it builds, rewrites and runs.
//
// # Adding a case
//
// Put a C, C++, Rust or assembly file in testdata/programs. It is trained with no argument. Given one argument,
// it also takes paths that training never took. It checks its own results and prints them; see testdata/include.
// TestPrograms rewrites each of its builds from a profile, in the stress mode, with half of each function left behind,
// and as a counting copy, and wants the original's output and exit status from each:
//
//	go test ./e2e -run 'TestPrograms/switch.c/clang/shuffle'
//
// Comments of the form "//@ key: words" direct the test. Those above the first build hold for every build, and
// the others for the build above them.
//
//	build       a compiler and its flags, among which may be pie, nopie, static, static-pie, bfd, gold, lld,
//	            mold, relr and strip
//	flags       more flags
//	source      more sources, in testdata/parts
//	library     the source of a shared library, in testdata/parts, which is rewritten too
//	status      the exit status of the run with an argument, if it is not 0
//	copied      functions that training runs and that must have a copy
//	not-copied  functions that must have no copy
//	unpatched   symbols whose first five bytes must not change
//	may-refuse  words that name the reason, if temper may refuse the program as a whole
//
// A rewrite that copies nothing behaves perfectly, so a case must show that something moved: with "copied", or
// with the IN_COPY mark, which reports where the program is running.
//
// # Generated programs
//
// The package generator writes C and C++ programs from a seed. generated_test.go builds them with various compilers,
// flags and linkers, and compares each rewrite with the original. It says how to run more seeds.
//
// # Go programs
//
// The programs in testdata/go follow the same convention, with check.InCopy for a mark. To cover more of the
// runtime, add a topic to testdata/go/stress; "program unseen TOPIC" runs one alone. They must build with Go 1.21.
//
//	go test ./e2e -run 'TestGoPrograms/stress_1.26_pie/shuffle'
//
// Two environment variables bring in more tests.
//
//	TEMPER_TEST_TOOLCHAINS  a folder with 1.21/bin/go to 1.27/bin/go but for the running release, and with
//	                        binutils, elfutils and patchelf in old-tools/bin and new-tools/bin; .ci/run installs them
//	TEMPER_TEST_SLOW        if not empty, also rewrite the Go compiler and the standard library's own tests
//
// The slow tests use the running toolchain, and take several minutes:
//
//	TEMPER_TEST_SLOW=1 go test ./e2e -run TestSlow -timeout 30m
package e2e
