# Reads the traces of panics.zig: each frame's file, line, column and function.
set -eu
. ../programs/report.sh
summarize() { sed -n 's/^.*\/\([A-Za-z_]*\.zig:[0-9:]*\) 0x[0-9a-f]* in \([^ ]*\).*/\1\2/p'; }

check panics none
end_of_training
reports_come_from_dwarf
reports 'pick.*work' panics bounds
reports 'quadruple.*work' panics overflow
reports 'load.*work' panics segfault
reports 'pick.*work.*Thread' panics thread
