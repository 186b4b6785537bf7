package main

// applications returns the suites of ordinary programs, alone and on rewritten libraries.
func applications() []suite {
	exceptions := suite{
		name:      "exceptions",
		install:   []string{"g++ -std=c++20 -O2 -pthread -o bin/exceptions programs/exceptions.cc"},
		rewritten: []string{"bin/exceptions"},
		command:   []string{"bin/exceptions"},
	}
	// Here the C++ runtime and the unwinder are rewritten along with their user.
	static := exceptions
	static.name, static.install = "exceptions-static", []string{exceptions.install[0] + " -static"}
	rust := suite{
		name:      "rust",
		install:   []string{"rustc --edition 2021 --test -O -o bin/tests programs/tests.rs"},
		rewritten: []string{"bin/tests"},
		command:   []string{"bin/tests", "--test-threads=4"},
		training:  []string{"collections", "formats"},
	}
	node := suite{
		name:      "node",
		install:   []string{`cp "$(command -v node)" bin`},
		rewritten: []string{"bin/node"},
		command:   []string{"bin/node", "--expose-gc", "../programs/node.js"},
	}
	git := suite{
		name: "git",
		install: []string{
			"cp /usr/bin/git bin",
			"ln -s git bin/git-upload-pack",
			"ln -s git bin/git-receive-pack",
		},
		rewritten: []string{"bin/git"},
		command:   script("git.sh"),
	}
	openssl := suite{
		name:    "openssl",
		install: []string{"cp /usr/bin/openssl bin"},
		command: script("openssl.sh"),
	}
	loader := suite{
		name:      "loader",
		install:   []string{exceptions.install[0], "cp /lib64/ld-linux-x86-64.so.2 bin/loader"},
		rewritten: []string{"bin/loader"},
		command:   []string{"bin/loader", "../bin/exceptions"},
		refusal:   "dynamic loader",
	}
	ffmpeg := suite{
		name:      "ffmpeg",
		install:   []string{"cp /usr/bin/ffmpeg bin"},
		rewritten: []string{"bin/ffmpeg"},
		libraries: []string{
			"libavcodec.so.59", "libavfilter.so.8", "libavformat.so.59", "libavutil.so.57",
			"libswresample.so.4", "libswscale.so.6", "libx264.so.164",
		},
		command: script("ffmpeg.sh"),
	}
	return []suite{
		exceptions, static, loader, rust, node, git, ffmpeg, python("language", "library", "numbers"),
		exceptions.onLibraries("libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"),
		rust.onLibraries("libgcc_s.so.1"),
		node.onLibraries("libm.so.6", "libstdc++.so.6"),
		git.onLibraries("libz.so.1", "libpcre2-8.so.0"),
		openssl.onLibraries("libcrypto.so.3"),
		python("numbers").onLibraries("libm.so.6", "libcrypto.so.3"),
	}
}

// python runs the groups of test modules that cpython.py lists. The tree has a whole copy of the standard library,
// so that child processes find the rewritten modules too, and compiled files are written nowhere else.
func python(groups ...string) suite {
	return suite{
		name:      "python",
		install:   []string{"cp /usr/bin/python3.11 bin", "mkdir lib", "cp -a /usr/lib/python3.11 lib"},
		rewritten: []string{"bin/python3.11", "lib/python3.11/lib-dynload/*.so"},
		command:   append([]string{"bin/python3.11", "../programs/cpython.py"}, groups...),
	}
}
