package main

// A program is one row of the table. Its commands run in the folder advice, and {} in them stands for its path.
type program struct {
	name, path string
	// heldOut says that it was not looked at when the rule of temper check was made.
	heldOut bool
	// needs names what ../workloads/prepare must build for it, if anything.
	needs          string
	train, measure string
	serve, ready   string
}

func programs() []program { return append(seenPrograms(), heldOutPrograms()...) }

func seenPrograms() []program {
	const zlib, png = "/usr/share/doc/zlib1g-dev/examples/", "/usr/share/doc/libpng-dev/examples/"
	const redisLoad = "redis-benchmark -h 127.0.0.1 -p 7391 -q "
	return []program{
		{
			name: "sqlite", path: "../sqlite", needs: "sqlite",
			train: "{} ../sqlite_train.sql 3000", measure: "{} ../sqlite_measure.sql 6000",
		},
		{name: "lua", path: "../lua", needs: "lua", train: "{} ../lua_train.lua", measure: "{} ../lua_measure.lua"},
		{
			name: "python", path: "../python", needs: "python",
			train: "PYTHONHASHSEED=1 {} ../python_train.py", measure: "PYTHONHASHSEED=2 {} ../python_measure.py",
		},
		{
			name: "gcc", path: "gcc", needs: "cc1",
			train: "{} -O2 -w -c ../train_gzlog.i ../train_gun.i", measure: "{} -O1 -w -S ../measure.i -o -",
		},
		{
			name: "clang", path: "clang-22",
			train:   "{} -O2 -w -c " + zlib + "gun.c " + zlib + "gzlog.c",
			measure: "{} -O2 -w -S " + png + "pngtest.c -o - && {} -O2 -w -S " + zlib + "enough.c -o -",
		},
		{
			name: "esbuild", path: "../esbuild", needs: "esbuild",
			train:   "GOMAXPROCS=1 {} ../three/src/Three.js --bundle --minify --log-level=error",
			measure: "GOMAXPROCS=1 {} ../typescript/lib/tsc.js --minify --log-level=error",
		},
		{
			name: "rustc", path: "rustc",
			train:   "{} --edition 2021 -O --crate-type lib --emit asm train.rs -o -",
			measure: "{} --edition 2021 -O --crate-type lib --emit asm measure.rs -o -",
		},
		{name: "node", path: "node", train: "{} index.js train.few", measure: "{} index.js measure.few"},
		{
			name: "node-cold", path: "node", needs: "esbuild",
			train:   "{} transpile.js ../three/src/math/Matrix4.js",
			measure: "{} transpile.js ../three/src/renderers/WebGLRenderer.js",
		},
		{
			name: "redis", path: "redis-server",
			serve: `{} --bind 127.0.0.1 --port 7391 --save ""`, ready: "127.0.0.1:7391",
			train:   redisLoad + "-n 10000 -t set,get,lpush,hset >/dev/null",
			measure: redisLoad + "-n 10000 -r 5000 -d 60 -t set,get,incr,sadd >/dev/null",
		},
		{
			name: "gzip", path: "gzip",
			train: "{} -9c train.source train.24", measure: "{} -9c measure.source measure.24 measure.source",
		},
		{name: "xz", path: "xz", train: "{} -T1 <train.source", measure: "{} -T1 <measure.source"},
	}
}

func heldOutPrograms() []program {
	const link = "{} --threads=1 -shared -z muldefs -o /dev/null --whole-archive "
	const llvm = "/usr/lib/llvm-22/lib/libLLVM"
	const inspect = " -nx -batch -ex 'maint set worker-threads 0' -ex 'info functions' -ex 'info types' "
	all := []program{
		{name: "perl", path: "perl", train: "{} index.pl train.24", measure: "{} index.pl measure.24"},
		{name: "php", path: "php", train: "{} index.php train.24", measure: "{} index.php measure.24"},
		{name: "bash", path: "bash", train: "{} index.sh train.4", measure: "{} index.sh measure.4"},
		{name: "gawk", path: "gawk", train: "{} -f index.awk train.24", measure: "{} -f index.awk measure.24"},
		{name: "jq", path: "jq", train: "{} -nRf index.jq train.4", measure: "{} -nRf index.jq measure.4"},
		{name: "git", path: "git", train: "{} -C train.git log -p --stat", measure: "{} -C measure.git log -p --stat"},
		{name: "gdb", path: "gdb", train: "{}" + inspect + "train.so", measure: "{}" + inspect + "measure.so"},
		{
			name: "lld", path: "ld.lld-22",
			train:   link + llvm + "[A-H]*.a",
			measure: link + llvm + "[I-Z]*.a",
		},
		{name: "javac", path: "javac", train: "{} -d classes Train.java", measure: "{} -d classes Measure.java"},
		{name: "zstd", path: "zstd", train: "{} -17 <train.source", measure: "{} -17 <measure.source"},
	}
	for i := range all {
		all[i].heldOut = true
	}
	return all
}
