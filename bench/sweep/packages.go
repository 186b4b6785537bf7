package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/bench/internal/stress"
)

// A mirror is a copy of a folder of packages, in which rewritten files take their originals' places.
// Packages find their libraries by relative paths, so a program in the mirror runs on rewritten libraries.
type mirror struct{ original, rewritten string }

func newMirror(original, rewritten string) (mirror, error) {
	m := mirror{original, rewritten}
	return m, filepath.WalkDir(original, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch twin := m.twin(path); {
		case entry.IsDir():
			return os.MkdirAll(twin, 0o755)
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(target, twin)
		default:
			return stress.CopyProgram(path, twin)
		}
	})
}

// twin returns the place in the mirror of a path in the original.
func (m mirror) twin(path string) string { return m.rewritten + path[len(m.original):] }

// findTrials returns the trials by the real paths of their files, all of which the pinned packages have.
func (m mirror) findTrials(listed []trial) (map[string][]trial, error) {
	found := map[string][]trial{}
	for _, t := range listed {
		path, err := filepath.EvalSymlinks(filepath.Join(m.original, t.name))
		if err != nil {
			return nil, fmt.Errorf("%w; run bench/sweep/packages/fetch %s", err, m.original)
		}
		t.name = filepath.Base(t.name)
		found[path] = append(found[path], t)
	}
	return found, nil
}

// try runs the trials of a verified file, once the mirror has all the rewrites.
func (m mirror) try(ctx context.Context, res *result, trials []trial, dir string) {
	if res.fault == nil && res.refusal == "" {
		res.try(ctx, trials, res.path, m.twin(res.path), dir)
	}
}

// packageTrials lists all that the sweep runs of the packages, under the rules of trials. None uses the network.
func packageTrials() []trial {
	run := func(path string, steps ...string) trial { return trial{path, steps, stress.Success} }
	conda := func(name string, steps ...string) trial { return run("conda/bin/"+name, steps...) }
	npm := func(path string, steps ...string) trial { return run("npm/"+path, steps...) }
	return []trial{
		conda("kubectl", "version --client -o yaml", "config view", "completion bash"),
		conda("rclone", "--config /dev/null -q --checkers 1 hashsum sha256 text", "--config /dev/null help flags sync"),
		conda("traefik", "version"),
		conda("grpcurl", "-import-path scripts -proto forge.proto describe"),
		conda("actionlint", "-version"),
		conda("rg", `-n ^(s[a-z]+|ore).[0-9]{4}\b text`, `-oi \w+ß\w+ edited`),
		conda("fd", "-j1 -e awk . scripts"),
		conda("bat", "--color=always --paging=never --style=numbers scripts/words.pl scripts/orders.sql"),
		conda("ruff", "check --no-cache --isolated --select ALL --exit-zero scripts/tally.py"),
		conda("uv", "--offline generate-shell-completion zsh"),
		conda("just", "--help"),
		conda("hyperfine", "--help"),
		conda("python", "-IB scripts/tally.py"),
		conda("perl", "scripts/words.pl text"),
		conda("jq", "-Rn -f scripts/group.jq text"),
		conda("git", "hash-object text elf", "grep --no-index -c -P sl.g text"),
		conda("cmake", "-E sha512sum text elf"),
		conda("ninja", "-t list"),
		conda("postgres", "--describe-config"),
		conda("psql", "--help=commands"),
		conda("redis-server", "--version"),
		conda("curl", "-q --manual"),
		conda("openssl", "dgst -sha3-256 text elf", "enc -aes-128-ctr -K 000102030405060708090a0b0c0d0e0f "+
			"-iv 0f0e0d0c0b0a09080706050403020100 -in text"),
		conda("zstd", "-19 -c text", "-dc previous"),
		conda("bzip2", "-c text", "-dc previous"),
		conda("lz4", "-9 -c text", "-dc previous"),
		conda("rhash", "--all text"),
		conda("pcre2grep", `-o (?<=\d\s)q\w+ text`),

		npm("@esbuild/linux-x64/bin/esbuild", "--minify --target=es2017 scripts/addon.js"),
		npm("@biomejs/cli-linux-x64/biome", "explain noDebugger"),
		npm("@ast-grep/cli-linux-x64-gnu/ast-grep", "run -j1 -p $A.$B($$$C) scripts/addon.js"),
		npm("@dprint/linux-x64-musl/dprint", "completions bash"),
		npm("@dbmate/linux-x64/bin/dbmate", "--help"),
		npm("@pagefind/linux-x64/bin/pagefind_extended", "--help"),
		npm("@typescript/native-preview-linux-x64/lib/tsgo", "--help --all"),
		npm("turbo-linux-64/bin/turbo", "--skip-infer --no-update-notifier --version"),
		npm("lefthook-linux-x64/bin/lefthook", "--help"),

		// The arguments of an addon name what scripts/addon.js does with it.
		npm("@swc/core-linux-x64-gnu/swc.linux-x64-gnu.node", "swc"),
		npm("@rollup/rollup-linux-x64-gnu/rollup.linux-x64-gnu.node", "rollup"),
		npm("lightningcss-linux-x64-gnu/lightningcss.linux-x64-gnu.node", "lightningcss"),
		npm("@img/sharp-linux-x64/lib/sharp-linux-x64-0.35.5.node", "sharp"),
		npm("@oxc-parser/binding-linux-x64-gnu/parser.linux-x64-gnu.node", "oxc"),
		npm("@node-rs/xxhash-linux-x64-gnu/xxhash.linux-x64-gnu.node", "xxhash"),
		npm("@napi-rs/snappy-linux-x64-gnu/snappy.linux-x64-gnu.node", "snappy"),
		npm("bcrypt/prebuilds/linux-x64/bcrypt.glibc.node", "bcrypt"),
		npm("@napi-rs/canvas-linux-x64-gnu/skia.linux-x64-gnu.node", "names"),
		npm("@rolldown/binding-linux-x64-gnu/rolldown-binding.linux-x64-gnu.node", "names"),
		npm("@tailwindcss/oxide-linux-x64-gnu/tailwindcss-oxide.linux-x64-gnu.node", "names"),
		npm("@resvg/resvg-js-linux-x64-gnu/resvgjs.linux-x64-gnu.node", "names"),
		npm("@parcel/watcher-linux-x64-glibc/watcher.node", "names"),
		npm("@lmdb/lmdb-linux-x64/node.napi.glibc.node", "names"),
		npm("sodium-native/prebuilds/linux-x64/sodium-native.node", "names"),
	}
}
