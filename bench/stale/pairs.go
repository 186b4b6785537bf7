package main

// A pair is two builds of one program. Its commands run in its folder, with an absolute path for {}.
type pair struct {
	name    string
	native  bool   // the builds with symbols have the relocations that BOLT needs
	train   string // works on both builds
	measure string // for the new build, on another input; prints the result or a checksum of it
}

func pairs() []pair {
	const sqliteTrain, sqliteMeasure = "{} sqlite_train.sql 10000", "{} sqlite_measure.sql 16000"
	return []pair{
		{name: "edited", native: true, train: sqliteTrain, measure: sqliteMeasure},
		{name: "sqlite", native: true, train: sqliteTrain, measure: sqliteMeasure},
		{
			name: "esbuild",
			train: "for f in three/src/Three.js three/examples/jsm/Addons.js jquery/dist/jquery.js; do " +
				"GOMAXPROCS=1 {} $f --bundle --minify --external:three --log-level=error || exit; done",
			measure: "GOMAXPROCS=1 {} typescript/lib/typescript.js --minify --log-level=error",
		},
		{
			name: "compile",
			train: `cd "$({} -V | grep -o 'go1\.[0-9]*')" && ` +
				"for f in train_*.args; do GOMAXPROCS=1 {} -o /dev/null @$f || exit; done",
			measure: "cd go1.26 && GOMAXPROCS=1 {} -o measure.$$.a @measure.args && " +
				"cksum <measure.$$.a && rm measure.$$.a",
		},
		{name: "opt", native: true, train: "{} train.bc", measure: "{} measure.bc"},
	}
}
