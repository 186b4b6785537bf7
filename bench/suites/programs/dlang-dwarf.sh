# Does what dlang.sh does, and reads the lines that the runtime finds in the program's own DWARF.
. ../programs/dlang.sh

reports_come_from_dwarf
summarize() { grep -o 'dlang\.d:[0-9]*'; }
reports '(dlang.d:[0-9]+ ){3}' dlang uncaught lines
