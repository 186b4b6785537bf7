# Reads the heap profile of heap.cc. The profiler drops its own frames by the section that their addresses lie in.
set -eu
. ../programs/report.sh

check heap "$@"
end_of_training
# pprof would take the name of a missing profile for that of a server.
test -f heap.0001.heap

summarize() { awk '/^Total/ || $1 > 0 && /%/ { print $1, $2, $NF }'; }
reports '12800000 .*by_memalign.*1000000 .*by_malloc' google-pprof --text --show_bytes ../bin/heap heap.0001.heap
summarize() { awk '$NF ~ /^main(\.cold)?(@|$)/ { below += $4 } END { print below, "main" }'; }
reports '^6000 main' google-pprof --text --alloc_objects ../bin/heap heap.0001.heap
