package main

// inspectors returns the suites of tools that live in a program and read its return addresses.
func inspectors() []suite {
	tcmalloc := suite{
		name:      "tcmalloc",
		install:   []string{"g++ -O2 -o bin/heap programs/heap.cc -ltcmalloc"},
		rewritten: []string{"bin/heap"},
		libraries: []string{"libtcmalloc.so.4", "libunwind.so.8"},
		command:   script("tcmalloc.sh"),
	}
	libfuzzer := suite{
		name:      "libfuzzer",
		install:   []string{"clang -O1 -fsanitize=fuzzer,address -Wl,--strip-debug -o bin/fuzzed programs/fuzzed.c"},
		rewritten: []string{"bin/fuzzed"},
		command:   script("libfuzzer.sh"),
	}
	gprof := suite{
		name:      "gprof",
		install:   []string{"gcc -O2 -pg -o bin/calls programs/calls.c"},
		rewritten: []string{"bin/calls"},
		command:   script("gprof.sh"),
		refusal:   "etext",
	}
	return []suite{
		tcmalloc,
		// Clang links its runtimes into the program, and GCC's are shared libraries.
		sanitizers("sanitizers-clang", "clang++ -Wl,--strip-debug"),
		sanitizers("sanitizers-gcc", "g++ -g", "libasan.so.8", "liblsan.so.0", "libtsan.so.2", "libubsan.so.1"),
		libfuzzer,
		gprof,
		gprof.onLibraries(),
	}
}

func sanitizers(name, compiler string, libraries ...string) suite {
	build := compiler + " -O1 -fno-omit-frame-pointer -fno-optimize-sibling-calls -pthread programs/bugs.cc"
	return suite{
		name: name,
		install: []string{
			build + " -fsanitize=address -o bin/asan",
			build + " -fsanitize=leak -o bin/lsan",
			build + " -fsanitize=thread -o bin/tsan",
			build + " -fsanitize=undefined -o bin/ubsan",
		},
		rewritten: []string{"bin/*san"},
		libraries: libraries,
		command:   script("sanitizers.sh"),
	}
}
