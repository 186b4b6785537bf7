# Starts the tree's emulator as the erl script would. It is no node, so it opens no port.
set -eu
ROOTDIR=$(cd ../erlang && pwd)
BINDIR=$(echo "$ROOTDIR"/erts-*/bin)
export ROOTDIR BINDIR EMU=beam PROGNAME=erl
exec "$BINDIR/erlexec" +S 4:4 -noshell -pa ../bin -s processes main -extra "$@"
