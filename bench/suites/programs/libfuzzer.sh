# Fuzzes fuzzed.c. libFuzzer learns from its callers' addresses, so only what it finds is compared, and not how soon.
set -eu
. ../programs/report.sh

check fuzzed -seed=1 -runs=2000 -max_len=3
end_of_training

summarize() { sed -En 's/^ *#[0-2] 0x[0-9a-f]+ in ([^ (]*).*/\1/p' | head -n 3; }
reports 'read_past LLVMFuzzerTestOneInput' fuzzed -seed=1 -runs=20000000 -max_len=8
mv crash-* found
check head -c 4 found
