# Runs numerics.f90, and reads the backtraces that libgfortran makes from the program's own DWARF.
set -eu
. ../programs/report.sh
summarize() { sed -n 's/^#[0-9]* *0x[0-9a-f]* in //p; s/^\tat .*\///p'; }

numerics "$part"
end_of_training
reports_come_from_dwarf
reports 'element.* numerics.f90' numerics bounds
reports 'quotient.* numerics.f90' numerics signal
reports 'numerics numerics.f90' numerics library
