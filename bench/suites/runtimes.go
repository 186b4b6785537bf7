package main

import "slices"

// cache starts the path of a folder with a package from conda-forge, in a shell's words.
const cache = `"${XDG_CACHE_HOME:-$HOME/.cache}"/`

// runtimes returns the suites of languages whose runtimes unwind, collect or generate code in ways of their own.
func runtimes() []suite {
	return slices.Concat(compiledLanguages(), virtualMachines(), ocaml(), []suite{
		sonic("sonic", ""),
		sonic("sonic-static-pie", "-buildmode=pie -ldflags='-linkmode=external -extldflags=-static-pie'"),
	})
}

func compiledLanguages() []suite {
	return []suite{
		sharedD("ldc", "ldc2 -of=bin/dlang", "libdruntime-ldc-shared.so.100", "libphobos2-ldc-shared.so.100"),
		staticD("ldc", "ldc2 -of=bin/dlang -L--strip-debug -link-defaultlib-shared=false "+
			"-defaultlib=phobos2-ldc,druntime-ldc,z"),
		sharedD("gdc", "gdc -o bin/dlang -shared-libphobos", "libgphobos.so.3"),
		staticD("gdc", "gdc -o bin/dlang -Wl,--strip-debug -static-libphobos"),
		{
			name: "zig",
			install: []string{cache + "temper-zig/bin/zig build-exe -O ReleaseSafe -femit-bin=bin/panics " +
				"--cache-dir cache --global-cache-dir cache programs/panics.zig", "rm -r cache"},
			rewritten: []string{"bin/panics"},
			command:   script("zig.sh"),
		},
		{
			name: "ada",
			install: []string{
				"gnatmake -O2 -g -o bin/tasking programs/tasking.adb -bargs -E -shared -largs -no-pie",
			},
			rewritten: []string{"bin/tasking"},
			libraries: []string{"libgnat-12.so", "libgnarl-12.so"},
			command:   script("ada.sh"),
		},
		{
			name:      "fortran",
			install:   []string{"gfortran -O2 -g -fno-inline -fcheck=bounds -o bin/numerics programs/numerics.f90"},
			rewritten: []string{"bin/numerics"},
			libraries: []string{"libgfortran.so.5"},
			command:   script("fortran.sh"),
		},
	}
}

func sharedD(name, compiler string, libraries ...string) suite {
	return suite{
		name:      name,
		install:   []string{compiler + " -O2 -g programs/dlang.d"},
		rewritten: []string{"bin/dlang"},
		libraries: libraries,
		command:   script("dlang-dwarf.sh"),
	}
}

// staticD has no DWARF, since Temper inlines nothing in a program that has it.
func staticD(name, compiler string) suite {
	return suite{
		name:      name + "-static",
		install:   []string{compiler + " -O2 programs/dlang.d"},
		rewritten: []string{"bin/dlang"},
		command:   script("dlang.sh"),
	}
}

func virtualMachines() []suite {
	luajit := suite{
		name:      "luajit",
		install:   []string{"cp /usr/bin/luajit bin"},
		rewritten: []string{"bin/luajit"},
		command:   []string{"bin/luajit", "../programs/luajit.lua"},
	}
	ruby := suite{
		name:      "ruby",
		install:   []string{"cp " + cache + "temper-ruby/bin/ruby bin", "cp -a " + cache + "temper-ruby/lib ."},
		rewritten: []string{"lib/libruby.so.*.*.*"},
		command:   script("ruby.sh"),
	}
	php := suite{
		name:      "php",
		install:   []string{"cp /usr/bin/php bin", `cp "$(php -n -r 'echo PHP_EXTENSION_DIR;')/opcache.so" bin`},
		rewritten: []string{"bin/php", "bin/opcache.so"},
		command: []string{
			"bin/php", "-n", "-dextension_dir=../bin", "-dzend_extension=opcache", "-dopcache.enable_cli=1",
			"-dopcache.file_update_protection=0", "-dopcache.jit_buffer_size=16M", "../programs/engine.php",
		},
	}
	erlang := suite{
		name:      "erlang",
		install:   []string{"cp -a /usr/lib/erlang .", "erlc -o bin programs/processes.erl"},
		rewritten: []string{"erlang/erts-*/bin/beam.smp"},
		command:   script("erlang.sh"),
	}
	return []suite{luajit, luajit.onLibraries("libgcc_s.so.1"), ruby, php, erlang}
}

// ocaml has native code in a program, and in a plugin, which has frame tables but no runtime.
func ocaml() []suite {
	return []suite{
		{
			name:      "ocaml",
			install:   []string{"ocamlopt -g -o bin/trees programs/trees.ml"},
			rewritten: []string{"bin/trees"},
			command:   []string{"bin/trees"},
			refusal:   "OCaml",
		},
		{
			name: "ocaml-plugin",
			install: []string{
				"ocamlopt -linkall -o bin/host dynlink.cmxa programs/host.ml",
				"ocamlopt -g -shared -o bin/trees.cmxs programs/trees.ml",
			},
			rewritten: []string{"bin/trees.cmxs"},
			command:   []string{"bin/host", "../bin/trees.cmxs"},
			refusal:   "OCaml",
		},
	}
}

// sonic is built in a module of its own, so that this one does not depend on it.
func sonic(name, buildFlags string) suite {
	return suite{
		name: name,
		install: []string{
			"mkdir service",
			"cp programs/sonic.go service",
			"go -C service mod init service",
			"go -C service get github.com/bytedance/sonic@v1.15.5",
			"go -C service build " + buildFlags + " -o ../bin/sonic sonic.go",
		},
		rewritten: []string{"bin/sonic"},
		command:   script("sonic.sh"),
	}
}
