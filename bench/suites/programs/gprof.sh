# Reads gprof's call counts. mcount takes them from return addresses, and drops those that lie past etext.
set -eu
. ../programs/report.sh
summarize() { awk 'NF == 7 && $4 ~ /^[0-9]+$/ { print $7, $4 }' | sort; }

check calls "$@"
end_of_training
reports 'branch 1000 leaf 4500' gprof --brief --flat-profile ../bin/calls gmon.out
