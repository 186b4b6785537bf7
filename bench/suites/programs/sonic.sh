# Runs sonic.go many times, since the kernel puts the generated code somewhere else in each.
set -eu
. ../programs/report.sh

sonic "$part"
end_of_training
for run in $(seq 15); do
	sonic all
done
