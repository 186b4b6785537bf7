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
