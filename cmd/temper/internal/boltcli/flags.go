package boltcli

import "slices"

// llvmVersion is the release whose flags the table holds, besides some that it has dropped.
const llvmVersion = "22.1.8"

func flagsOf(tool Tool) []group {
	help := row(honoured, "Prints the usage with this table, or the version",
		booleans("help/h/help-hidden/help-list/help-list-hidden version"))
	if tool != MergeFdata {
		return slices.Concat(honouredFlags(), []group{help}, needlessFlags(), lackingFlags(), refusedFlags())
	}
	return []group{
		row(honoured, "The output, in place of standard output", texts("o")),
		help,
		row(needless, "The sum is written all the same, as LLVM's tool does with fdata", booleans("q")),
		row(lacking, "Lists of functions; see `temper profile show`", oneOf("print", "none exec branches")),
		row(lacking, "Diagnostics", booleans("print-options print-all-options")),
	}
}

func honouredFlags() []group {
	return []group{
		row(honoured, "The output, which may be `/dev/null`, or `-` for standard output", texts("o")),
		row(honoured, "A profile in any format that Temper reads. The two add up", texts("data/b perfdata/p")),
		row(honoured, "The block order of that name; `cache+` is `ext-tsp`, which is also the default",
			oneOf("reorder-blocks", "none reverse normal branch-predictor cache cache+ ext-tsp cluster-shuffle")),
		row(honoured, "The function order of that name; `hfsort+` and `cds` are `cdsort`, which is also the default. "+
			"`random` and `user` are lacking",
			partly("reorder-functions", "none exec-count hfsort hfsort+ cds cdsort pettis-hansen", "random user")),
		row(honoured, "The clustering and the seed of the block orders that have one",
			booleans("min-branch-clusters"),
			numbers("bolt-seed")),
		row(honoured, "Prints taken branches, hot code and file size, before and after",
			booleans("dyno-stats dyno-stats-all")),
		row(honoured, "Leaves these functions as they are", lists("skip-funcs"), texts("skip-funcs-file")),
		row(honoured, "Copies only these functions, or only the first so many",
			lists("funcs funcs-no-regex"), texts("funcs-file funcs-file-no-regex"), numbers("max-funcs")),
		row(honoured, "Inlines nothing", booleans("no-inline"), lists("skip-inline")),
		row(honoured, "Indirect calls are promoted unless this is given as none or jump-tables",
			oneOf("indirect-call-promotion/icp", "none calls jump-tables all")),
		row(honoured, "Keeps the hottest branches off 32-byte boundaries",
			booleans("x86-branches-within-32B-boundaries")),
		row(honoured, "The percentage of a profile that may fail to match, by default 70", numbers("stale-threshold")),
		row(honoured, "Takes a recording whose addresses fit the program, "+
			"whatever its build id or the name of its file",
			booleans("ignore-build-id")),
		row(honoured, "Writes a counting copy, which counts into the file, by default `/tmp/prof.fdata`, "+
			"or into `FILE.PID.fdata`",
			booleans("instrument"),
			texts("instrumentation-file"),
			booleans("instrumentation-file-append-pid")),
		row(honoured, "Acts as `perf2bolt`. For `yaml` it writes Temper's counts, "+
			"which serve later builds as YAML does",
			booleans("aggregate-only"),
			oneOf("profile-format", "fdata yaml")),
		row(honoured, "Also carries a separate debug file over, to `OUT.debug`. "+
			"DWARF in the program itself is always updated",
			booleans("update-debug-sections")),
		row(honoured, "Also saves the profile, as Temper's counts", texts("w")),
		row(honoured, "Also writes the symbols of the functions that ran, in `cdsort` order",
			texts("generate-function-order")),
		row(honoured, "Takes the place of standard output", texts("log-file")),
		row(honoured, "Limits the threads", numbers("thread-count"), booleans("no-threads")),
	}
}

func needlessFlags() []group {
	splitFunctions := []flag{{
		names:    []string{"split-functions"},
		optional: true,
		choices:  []string{"2", "3"},
		lacks:    []string{"0"},
	}}
	return []group{
		row(needless, "Cold blocks are always split off, into one part. "+
			"`-split-functions=0` and strategies other than `profile2` are lacking",
			splitFunctions,
			booleans("split-all-cold split-eh"),
			partly("split-strategy", "profile2", "cdsplit random2 randomN all")),
		row(needless, "An origin map is always written", booleans("enable-bat")),
		row(needless, "Only what ran is copied, with private jump tables. Relocations, "+
			"symbols and a spare header are not needed",
			booleans("lite relocs allow-stripped use-gnu-stack"),
			oneOf("jump-tables", "none basic move split aggressive")),
		row(needless, "Formats are told by their content, counts are always repaired, "+
			"and older builds' profiles always matched",
			booleans(`basic-events/ba/nl pa infer-stale-profile infer-fall-throughs impute-trace-fall-through
				iterative-guess equalize-bb-counts fix-block-counts fix-func-counts ignore-interrupt-lbr
				filter-mem-profile parse-mem-profile use-event-pc profile-ignore-hash profile-use-dfs
				match-profile-with-function-hash match-with-call-graph`),
			numbers(`name-similarity-function-matching-threshold stale-matching-max-func-size
				stale-matching-min-matched-block`)),
		row(needless, "Temper infers the counts of an older build in another way, which has no such costs or probes",
			prefixed("stale-matching-", booleans("even-flow-distribution join-islands rebalance-unknown "+
				"with-pseudo-probes"),
				numbers(`cost-block-dec cost-block-inc cost-block-unknown-inc cost-jump-dec cost-jump-inc
					cost-jump-unknown-ft-inc cost-jump-unknown-inc`))),
		row(needless, "The counts file is exact and current at all times, and no library is added",
			booleans(`conservative-instrumentation instrument-calls instrumentation-no-counters-clear
				instrumentation-wait-forks`),
			numbers("instrumentation-sleep-time instrumentation-max-size"),
			texts("instrumentation-binpath runtime-instrumentation-lib"),
			oneOf("runtime-lib-init-hook", "entry_point init init_array")),
		row(needless, "Temper has its own rules for alignment, splitting and the call graph",
			booleans(`align-blocks preserve-blocks-alignment use-compact-aligner x86-align-branch-boundary-hot-only
				no-huge-pages reorder-functions-use-hot-size use-edge-counts cg-from-perf-data
				cg-ignore-recursive-calls cg-use-split-hot-size`),
			numbers(`align-functions align-functions-max-bytes align-blocks-min-size align-blocks-threshold
				block-alignment cold-threshold split-threshold split-align-threshold tsp-threshold
				execution-count-threshold`),
			oneOf("align-macro-fusion", "none hot all")),
		row(needless, "Frequent calls are always inlined and promoted, as far as that pays",
			booleans("inline-all inline-small-functions inline-ignore-cfi inline-ignore-leaf-cfi"),
			numbers(`inline-limit inline-max-iters inline-small-functions-bytes
				indirect-call-promotion-topn/icp-topn indirect-call-promotion-calls-topn/icp-calls-topn
				icp-top-callsites icp-calls-remaining-percent-threshold icp-calls-total-percent-threshold`),
			booleans("icp-inline icp-old-code-sequence")),
		row(needless, "Short tails are always repeated, PLT entries skipped on x86-64, "+
			"and the counts of inlined code kept",
			booleans("inline-ap"), decimals("tail-duplication-cache-backward-weight"),
			prefixed("tail-duplication-", numbers("max-cache-distance maximum-duplication minimum-duplication "+
				"minimum-offset")),
			oneOf("plt", "none hot all"), oneOf("tail-duplication", "none aggressive moderate cache")),
		row(needless, "Temper assumes nothing that these allow or forbid, and verifies every output",
			booleans(`strict assume-abi no-scan terminal-trap terminal-x86-hlt fail-on-invalid-padding
				force-data-relocations check-encoding verify-cfg eliminate-unreachable`),
			numbers("max-data-relocations")),
		row(needless, "These steer BOLT's own working",
			numbers("v tasks-per-thread debug-thread-count cu-processing-batch-size"),
			booleans("sequential-disassembly deterministic-debuginfo keep-tmp never-print always-convert-to-ranges")),
		row(needless, "On AArch64, Temper has its own rules for reach and for data in code. "+
			"Branch protection always stays in force, and counting copies need no LSE",
			booleans(`clone-constant-island compact-code-model elim-link-veneers group-stubs no-lse-atomics
				update-branch-protection aarch64-relaxation`)),
		row(needless, "These are for the kernel",
			booleans("alt-inst-has-padlen long-jump-labels"), numbers("alt-inst-feature-size")),
		row(needless, "These are for `llvm-boltdiff`, `llvm-bolt-heatmap` and `llvm-bolt-binary-analysis`",
			booleans(`ignore-lto-suffix ignore-unchanged match-by-hash normalize-by-bin1 skip-non-simple
				auth-traps-on-failure`),
			numbers("display-count line-size max-address min-address"), texts("block-size"), lists("scanners")),
	}
}

func lackingFlags() []group {
	icf := []flag{{
		names:    []string{"icf"},
		form:     text,
		optional: true,
		choices:  []string{"none", "0", "false", "all", "1", "true", "safe"},
	}}
	peepholes := []flag{{
		names:   []string{"peepholes"},
		form:    list,
		choices: []string{"none", "double-jumps", "tailcall-traps", "useless-branches", "all"},
	}}
	dumpFolder := []flag{{names: []string{"asm-dump"}, form: text, optional: true}}
	return []group{
		row(lacking, "Folding of identical code", icf, booleans("icf-dfs")),
		row(lacking, "Huge pages for the hot code",
			booleans("hugify hot-text"),
			lists("hot-text-move-sections"),
			texts("runtime-hugify-lib")),
		row(lacking, "Inlining by name, and of memcpy", booleans("inline-memcpy"), lists("force-inline memcpy1-spec")),
		row(lacking, "Promotion by name, by mispredictions, or of jump tables",
			numbers(`indirect-call-promotion-jump-tables-topn/icp-jt-topn
				indirect-call-promotion-mispredict-threshold/icp-mp-threshold
				icp-jt-remaining-percent-threshold icp-jt-total-percent-threshold`),
			booleans(`indirect-call-promotion-use-mispredicts/icp-use-mp icp-jump-tables-targets/icp-jt-targets
				icp-eliminate-loads`),
			lists("icp-funcs")),
		row(lacking, "Changes to frames and registers", oneOf("frame-opt", "none hot all"),
			booleans("frame-opt-rm-stores reg-reassign use-aggr-reg-reassign experimental-shrink-wrapping"),
			numbers("shrink-wrapping-threshold"), lists("funcs-fop"), texts("funcs-file-fop")),
		row(lacking, "Changes to instructions",
			peepholes,
			oneOf("sctc-mode", "always preserve heuristic"),
			booleans(`simplify-conditional-tail-calls simplify-rodata-loads shorten-instructions strip-rep-ret
				x86-strip-redundant-address-size jt-footprint-reduction jt-footprint-optimize-for-icache
				loop-inversion-opt three-way-branch tail-duplication-const-copy-propagation`)),
		row(lacking, "Conditional moves in place of branches", booleans("cmov-conversion"),
			prefixed("cmov-conversion-", booleans("convert-rbp-stack-mem-operand convert-stack-mem-operand"),
				decimals("bias-threshold misprediction-threshold"))),
		row(lacking, "Other weights and limits for `ext-tsp`, `cdsort` and `cdsplit`",
			decimals("call-power call-scale jump-power"),
			prefixed("ext-tsp-", numbers("backward-distance forward-distance chain-split-threshold max-chain-size"),
				decimals(`backward-weight-cond backward-weight-uncond fallthrough-weight-cond fallthrough-weight-uncond
					forward-weight-cond forward-weight-uncond max-merge-density-ratio`)),
			prefixed("cdsort-", numbers("cache-entries cache-size max-chain-size"),
				decimals("distance-power frequency-scale"))),
		row(lacking, "Other padding of branches",
			booleans("x86-pad-for-align x86-pad-for-branch-align"),
			numbers("x86-align-branch-boundary x86-pad-max-prefix-size"), texts("x86-align-branch")),
		row(lacking, "Ordering of data",
			lists("reorder-data reorder-symbols reorder-skip-symbols"),
			oneOf("reorder-data-algo", "count funcs"),
			booleans("reorder-data-inplace hot-data"),
			numbers("reorder-data-max-bytes reorder-data-max-symbols")),
		row(lacking, "Other placement of code, and changes to the old code",
			texts("function-order"),
			lists("pad-funcs pad-funcs-before"),
			numbers("align-text"),
			booleans("hot-functions-at-end use-old-text force-patch trap-old-code mark-funcs")),
		row(lacking, "Use of a part of the program or recording, to save time", booleans("instrument-hot-only"),
			numbers("max-samples lite-threshold-count lite-threshold-pct")),
		row(lacking, "The text of `perf script` in place of the recording", texts("perf-script-events")),
		row(lacking, "Notes, indexes and probes", texts("bolt-id dwp comp-dir-override"),
			booleans("bolt-info create-debug-names-section keep-aranges profile-write-pseudo-probes")),
		row(lacking, "Diagnostics; see `temper report`",
			printingFlags(),
			dumpFolder,
			texts("dump-cg heatmap stoke-out"),
			lists("dump-dot-func break-funcs"),
			booleans(`dump-alt-instructions dump-data dump-dot-all dump-linux-exceptions dump-orc dump-para-sites
				dump-pci-fixups dump-smp-locks dump-static-calls dump-static-keys time-aggr time-build time-fa
				time-icf time-opts time-rewrite debug-skeleton-cu diff-only dot-tooltip-code report-stale
				show-density stoke`),
			decimals("profile-density-cutoff-hot profile-density-threshold"),
			numbers(`dyno-stats-scale report-bad-layout top-called-limit percentile-for-profile-quality-check
				top-functions-for-profile-quality-check`)),
	}
}

func printingFlags() []flag {
	switches := booleans(`adr-ldr-relaxation after-branch-fixup after-jt-footprint-reduction after-lowering aliases
		all all-options cache-metrics cfg clusters debug-info disasm dyno-stats-only estimate-edge-counts
		exceptions finalized fix-relaxations fix-riscv-calls fop globals icf icp inline jump-tables large-functions
		longjmp loops mem-data normalized optimize-bodyless options orc output-address-range peepholes plt
		pointer-auth-cfi-analyzer pointer-auth-cfi-fixup profile profile-stats regreassign relocations reordered
		reordered-data reordered-functions retpoline-insertion sctc sdt sections simplify-rodata-loads split stoke
		uce unknown unknown-cfg veneer-elimination diff-bbs diff-cfg mappings profiled-unmapped unmapped`)
	return prefixed("print-", switches, numbers("dyno-opcode-stats function-statistics"),
		texts("only only-file pseudo-probes sorted-by sorted-by-order"))
}

// The notes here are also the reasons in errors.
func refusedFlags() []group {
	return []group{
		row(refused, "Temper adds no retpolines or traps", booleans("insert-retpolines retpoline-lfence trap-avx512"),
			oneOf("r11-availability", "never always abi")),
		row(refused, "Copies lose their padding; name the functions that need it in `-skip-funcs`",
			booleans("keep-nops")),
		row(refused, "Symbols are kept; run `strip` on the output", booleans("remove-symtab")),
		row(refused, "New code always follows the old memory", numbers("custom-allocation-vma")),
		row(refused, "All processes of a recording are used; record just the one", numbers("pid")),
		row(refused, "Processor traces are not decoded; run `perf inject` first", texts("itrace"), booleans("spe")),
		row(refused, "Temper does not write such files",
			texts("generate-link-sections dwarf-output-path"),
			booleans("write-dwp autofdo")),
		row(refused, "Two profiles are not compared", texts("data2")),
	}
}
