package launch

import (
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// compile is a script's prelude: "lib FILE BODY FLAGS..." builds a library, "app BODY FLAGS..." a program.
const compile = `
lib() { file=$1 body=$2; shift 2; mkdir -p "${file%/*}"
	echo "$body" | gcc -w -shared -fPIC -include dlfcn.h -xc - -xnone -o "$file" -Wl,-soname,"${file##*/}" "$@"; }
app() { body=$1; shift; mkdir -p bin
	echo "int f(), g(); int main() { printf(\"%d\", $body); }" |
		gcc -w -include stdio.h -xc - -xnone -o bin/app -Wl,--enable-new-dtags "$@"; }
`

func TestProgramFindsLibraryByOrigin(t *testing.T) {
	testenv.Need(t, "gcc")
	tree(t, compile+`lib lib/libf.so 'int f() { return 7; }'
		app 'f()' lib/libf.so -Wl,-rpath,'$ORIGIN/../lib'; ln -s bin/app link`)
	wantOutput(t, stage(t, Program{Path: "link"}, contents(t, "link")), "{}", RunOptions{}, "7")
}

func TestLibraryIsLoadedAndShadowsNoOther(t *testing.T) {
	skipIfShort(t)
	testenv.Need(t, "gcc")
	tree(t, compile+`lib lib/libf.so.1 'int f() { return 1; }'; lib new/libf.so.1 'int f() { return 2; }'
		lib lib/libg.so 'int g() { return 10; }'; lib own/libg.so 'int g() { return 20; }'
		lib lib/glibc-hwcaps/x86-64-v2/libg.so 'int g() { return 30; }'
		app 'f() + g()' lib/libf.so.1 own/libg.so -Wl,-rpath,"$PWD/own:$PWD/lib"
		mv lib/libf.so.1 lib/libf.so.1.0; ln -s libf.so.1.0 lib/libf.so.1`)
	s := stage(t, Program{Path: "lib/libf.so.1.0", Soname: "libf.so.1"}, contents(t, "new/libf.so.1"))
	wantOutput(t, s, "bin/app", RunOptions{}, "22")
}

func TestLibraryKeepsItsOrigin(t *testing.T) {
	skipIfShort(t)
	testenv.Need(t, "gcc")
	tree(t, compile+`lib lib/libdeep.so 'int deep() { return 1; }'
		lib lib/libnear.so 'int deep(); int near() { return deep(); }' lib/libdeep.so -Wl,-rpath,'$ORIGIN'
		lib up/libup.so 'int up() { return 10; }'; lib lib/sub/libsub.so 'int sub() { return 100; }'
		lib lib/libplugin.so ''
		lib lib/libf.so 'int near(), up(), sub();
			int f() { return near() + up() + sub() + 1000 * !!dlopen("libplugin.so", RTLD_NOW); }' \
			lib/libnear.so up/libup.so lib/sub/libsub.so -ldl -Wl,-rpath,'$ORIGIN:$ORIGIN/../up:$ORIGIN/sub'
		app 'f()' lib/libf.so -Wl,--allow-shlib-undefined`)
	s := stage(t, Program{Path: "lib/libf.so", Soname: "libf.so"}, contents(t, "lib/libf.so"))
	wantOutput(t, s, "bin/app", RunOptions{}, "1111")
}

func TestSearchPathKeepsWhatWasThere(t *testing.T) {
	tree(t, "touch libf.so")
	s := stage(t, Program{Path: "libf.so", Soname: "libf.so"}, "")
	for inherited, rest := range map[string]string{"": "", "/a:/b": ":/a:/b"} {
		opts := RunOptions{Env: []string{"LD_LIBRARY_PATH=" + inherited}}
		wantOutput(t, s, `echo "$LD_LIBRARY_PATH"`, opts, filepath.Dir(s.Path())+rest)
	}
}
