part=${1:-all}

# end_of_training ends the script if its argument is "train".
end_of_training() {
	[ "$part" != train ] || exit 0
}

# check COMMAND... runs a command that must succeed, and prints a pass with the checksum of its output.
check() {
	"$@" >"$HOME/output" || { echo "failed: $*" >&2; exit 1; }
	echo "ok $* => $(cksum <"$HOME/output")"
}

# fails COMMAND... succeeds if the command ends with status 1, which a crash does not give.
fails() {
	"$@" && return 1
	[ $? = 1 ]
}

# reports PATTERN COMMAND... runs a command that may crash. It prints a pass with the status, and one with what the
# script's function summarize keeps of the output. The original's must match the pattern: two empty ones agree.
reports() {
	pattern=$1
	shift
	status=0
	"$@" >"$HOME/report" 2>&1 || status=$?
	# The parts of a copy that do not start with its entry have the symbol NAME.cold.
	summary=$(summarize <"$HOME/report" | sed 's/\.cold\b//g' | tr '\n' ' ')
	echo "ok $* => status $status"
	echo "ok ${mark:-}$* => $summary"
	echo "$summary" | grep -Eq -e "$pattern" || echo "unmet: $* => no '$pattern' in $summary"
}

# reports_come_from_dwarf marks the later summaries as ones that a counting copy, which has no DWARF, need not give.
reports_come_from_dwarf() {
	mark='from DWARF: '
}
