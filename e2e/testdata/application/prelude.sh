# What the scripts of the tests of applications can use. $SRC is this folder.
set -eu

# library FILE [FLAG...] and program FILE [FLAG...] build work.c and main.c.
library() { mkdir -p "$(dirname "$1")" && gcc -O2 -shared -fPIC "$SRC/work.c" -o "$@"; }
program() { mkdir -p "$(dirname "$1")" && gcc -O2 "$SRC/main.c" -Wl,--no-as-needed -o "$@" -ldl; }

# prefix DIR [FLAG...] makes a folder whose program finds its library by $ORIGIN. The flags are the library's.
prefix() {
  dir=$1
  shift
  library "$dir/lib/libwork.so" "$@"
  program "$dir/bin/app" -L"$dir/lib" -lwork '-Wl,-rpath,$ORIGIN/../lib'
}

# state DIR prints all that writing to a folder would change.
state() { find "$1/" -printf '%p %y %m %s %T@ %C@ %l\n' | sort; }

# same A B wants two shell commands to succeed and print the same, which is not nothing.
same() {
  first=$(eval "$1")
  second=$(eval "$2")
  test -n "$first"
  test "$first" = "$second"
}

forbid() {
  test -e forbid || gcc "$SRC/forbid.c" -o forbid
  ./forbid "$@"
}
