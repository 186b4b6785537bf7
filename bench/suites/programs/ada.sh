# Runs tasking.adb, and reads the traceback that GNAT's runtime makes from the program's own DWARF.
set -eu
. ../programs/report.sh
# GNAT shows the symbol NAME__13.cold as Name.13.Cold.
summarize() { sed -En 's/(\.[0-9]+)?\.Cold//; s/^0x[0-9a-f]* (.* at tasking.adb:[0-9]*)/\1/p'; }

tasking "$part"
end_of_training
reports_come_from_dwarf
reports 'Descend.*Descend.*Descend' tasking traceback
