# Reads the reports on bugs.cc, which is built once for each sanitizer: their kinds, and the functions in their stacks.
set -eu
. ../programs/report.sh
export UBSAN_OPTIONS=print_stacktrace=1
frames() {
	sed -En -e 's/^ *#[0-9]+ (0x[0-9a-f]+ +(in )?)?([A-Za-z_][^ (]*).*/\3/p' -e 's/^SUMMARY: (\w+: [-a-z]+).*/\1/p'
}
summarize() { frames; }

for program in asan lsan tsan ubsan; do
	check $program none
done
if readelf --sections ../bin/asan | grep -q debug_info; then reports_come_from_dwarf; fi
# Nothing of UBSan's library runs without a report.
reports 'bug_add bug_round main' ubsan arithmetic
end_of_training

reports 'bug_read.*free bug_release.*malloc bug_allocate.*use-after-free' asan use-after-free
reports 'memset bug_fill.*heap-buffer-overflow' asan overflow
reports 'bug_read bug_stack.*stack-buffer-overflow' asan stack
reports 'bug_read bug_round main' asan segfault
reports 'malloc bug_allocate bug_round' asan leak
reports 'malloc bug_allocate bug_round' env ASAN_OPTIONS=fast_unwind_on_malloc=0 asan leak
reports 'malloc bug_allocate' lsan leak
# TSan leaves out the caller of main, which it knows only by that exact name.
summarize() { frames | sed '/^main\.cold$/{n;/^__libc_start_call_main$/d}'; }
reports 'bug_add bug_race.*bug_add bug_thread.*pthread_create' tsan race
