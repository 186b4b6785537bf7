# Runs dlang.d, and reads the stack trace of an uncaught exception.
set -eu
. ../programs/report.sh

dlang "$part"
end_of_training

summarize() { grep -c '\[0x[0-9a-f]*\]$'; }
reports '^([5-9]|1[0-9]) ' dlang uncaught frames

# LDC takes names only from dladdr, which has none for a copy.
if grep -q __gdc_personality ../bin/dlang; then
	summarize() { grep -Eo 'step|guarded|_Dmain'; }
	reports 'step guarded guarded' dlang uncaught names
fi
