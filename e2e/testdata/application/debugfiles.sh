# What the tests of separate debug files can use, beside prelude.sh.

# whole FILE [FLAG...] builds one program of main.c and work.c, with DWARF.
whole() { program "$@" -g "$SRC/work.c"; }

# split FILE moves a module's symbols and DWARF to FILE.debug, as Debian does.
split() {
  objcopy --only-keep-debug --compress-debug-sections "$1" "$1.debug"
  objcopy --strip-all --remove-section=.comment --add-gnu-debuglink="$1.debug" "$1"
}

id_of() { readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'; }

# install_by_id FILE TREE moves FILE.debug into a tree of build ids.
install_by_id() {
  path=$2/.build-id/$(id_of "$1" | sed 's,..,&/,').debug
  mkdir -p "$(dirname "$path")"
  mv "$1.debug" "$path"
}

# copy_of FUNCTION FILE prints the address of the function's last symbol, which is a copy's.
copy_of() { nm -n "$2" | sed -n "s/ [tT] $1\$//p" | tail -n 1; }

code_of() { objdump -s -j .text -j .temper.hot -j .temper.cold "$1" | tail -n +3; }

# backtrace PROGRAM [ARG...] stops in step, under gdb with further arguments, which the command in $under starts.
backtrace() {
  ${under-} gdb -nx -batch -iex 'set auto-solib-add off' -iex 'set debuginfod enabled off' \
    -ex 'starti' -ex 'catch load libc' -ex continue -ex delete -ex 'sharedlibrary libwork' -ex 'break step' \
    -ex continue -ex 'bt 2' -ex 'info symbol $pc' "$@" 2>&1
}
