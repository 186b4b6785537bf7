// Package e2e tests the temper command from outside, on real programs that it builds, rewrites and runs.
//
// # The quick run
//
// The whole suite takes minutes. With -short, only the tests whose names start with TestSmoke run. They
// train, optimize, verify and run one program each in C, C++ and Go, which takes a few seconds. TestMain makes this
// choice, so no other test needs to check for -short. If you also give -run, that pattern decides instead.
//
//	go test -short ./e2e
//
// # Adding a case
//
// Put a C, C++, Rust or assembly file in testdata/programs. The program is trained by running it with no argument.
// When it is given one argument, it should also take paths that training never took. It checks its own results and
// prints them, with the help of the headers in testdata/include.
//
// TestPrograms rewrites each build of the program in four ways: from a profile, with its blocks shuffled, with half of
// each function left behind, and as a counting copy. Each result must give the original's output and exit status.
// This command runs one source, with one compiler, in one of those ways:
//
//	go test ./e2e -run 'TestPrograms/switch.c/clang/shuffle'
//
// Comments of the form "//@ key: words" in the source direct the test. Those above the first build apply to every
// build, and each of the others applies to the build above it.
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
// Other keys say what must become of calls, by the outputs' origin maps. Each word must hold in one way at least,
// and those of the last two keys in all ways.
//
//	inlined        chains such as main>outer>inner, in which each function is inlined into the one before
//	promoted       functions that have a promoted call
//	left-by-call   functions with an inlined call whose rest is called directly
//	left-by-thunk  functions with an inlined call whose rest is called by way of a thunk
//	veneered       functions that some jump reaches by way of a veneer of Temper's
//	not-inlined    functions that are inlined nowhere
//	not-promoted   functions that have no promoted call
//
// A rewrite that copied nothing would pass any comparison with the original, so each case must also show that some
// code moved. It can name functions under "copied", or it can use the IN_COPY macro, which prints a mark: the address
// at which the program is running.
//
// # AArch64
//
// TestAArch64Programs cross-compiles the programs that have the directive "aarch64", and runs them in an emulator.
// Those that mean nothing on x86-64 are in testdata/aarch64. The directive starts a build, as "build" does, but may be
// empty. What its words leave open is chosen by a variant, of which aarch64_test.go has the list:
//
//	gcc or clang, -O0 to -Oz, pie to static-pie, bfd or lld, 4k to 64k, bti or unprotected, strip or symbols
//
// The word bti has return addresses signed and, unless the program is static, the targets of branches enforced. Each
// build takes one variant. If TEMPER_TEST_SLOW is not empty, it takes them all, and the programs in Rust run too:
//
//	micromamba create -p $TEMPER_TEST_TOOLCHAINS/rust -c conda-forge rust=1.94 rust-std-aarch64-unknown-linux-gnu=1.94
//	TEMPER_TEST_SLOW=1 go test ./e2e -run TestAArch64 -timeout 1h
//
// Any other test gets a build for AArch64 by the word aarch64, as in "gcc -O2 pie aarch64".
//
// # Generated programs
//
// The package generator writes C and C++ programs from a seed. TestGeneratedPrograms builds them with various
// compilers, flags and linkers, and compares each rewrite with the original. Its file, generated_test.go, says how to
// try more seeds.
//
// # Go programs
//
// The programs in testdata/go treat their argument in the same way, and print a mark by calling check.InCopy. They
// must build with Go 1.21. To cover more of the runtime, add a topic to testdata/go/stress. The arguments
// "unseen TOPIC" make that program run one topic alone.
//
//	go test ./e2e -run 'TestGoPrograms/stress_1.26_pie/shuffle'
//
// # More tests
//
// Two environment variables bring in more tests.
//
// TEMPER_TEST_TOOLCHAINS names a folder with other releases of Go and of the binary tools, which .ci/run installs. It
// has 1.21/bin/go to 1.27/bin/go, except for the running release. It also has older and newer releases of binutils,
// elfutils and patchelf, in old-tools/bin and new-tools/bin.
//
// If TEMPER_TEST_SLOW is not empty, the suite also rewrites the Go compiler and the standard library's own tests.
// These use the running toolchain, and take several minutes:
//
//	TEMPER_TEST_SLOW=1 go test ./e2e -run TestSlow -timeout 30m
package e2e
