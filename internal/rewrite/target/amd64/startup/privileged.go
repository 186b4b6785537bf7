package startup

import (
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// A privileged program's caller chooses its working folder and umask, and may plant files and links in a folder
// such as /tmp. None of that may decide what the program writes to.

// enterFolderIfPrivileged opens the folder of the built-in path step by step, following no link.
func (rt *routine) enterFolderIfPrivileged() {
	done := rt.Label()
	rt.ifSet(unprivileged, done)
	if filepath.IsAbs(rt.To.Path) {
		rt.enterFolder()
	} else {
		rt.expect(" has a relative path, which is unsafe in a program that may be set-id")
		rt.Jump(rt.fail)
	}
	rt.Bind(done)
}

func (rt *routine) enterFolder() {
	path, _ := filepath.Split(rt.To.Path)
	steps := append([]string{"/"}, strings.FieldsFunc(path, func(r rune) bool { return r == '/' })...)
	rt.expect(" cannot be reached without following links, as a program that may be set-id must")
	for _, step := range steps {
		rt.run(rt.open, value(folder), rt.text(step), number(openToPass))
		rt.If(amd64.RAX, amd64.Negative, 0, rt.failCall)
		rt.get(file, value(folder)) // which the next open closes
		rt.put(folder, register(amd64.RAX))
	}
	rt.put(nameOffset, number(int64(len(path))))
}

// defineOpenPath opens the path with the flags in RDX. A privileged program follows no link, and makes a private file.
func (rt *routine) defineOpenPath() {
	const privateMask, callersMask = 0o077, amd64.R8
	privileged := rt.Label()
	rt.Bind(rt.openPath)
	rt.get(amd64.RSI, local(pathAt))
	rt.get(amd64.RAX, value(nameOffset))
	rt.Add(amd64.RSI, amd64.RAX)
	rt.unlessSet(unprivileged, privileged)
	rt.arguments(value(folder))
	rt.Jump(rt.open)

	rt.Bind(privileged)
	rt.call(sysUmask, number(privateMask))
	rt.Move(callersMask, amd64.RAX)
	rt.Advance(amd64.RDX, noFollow)
	rt.run(rt.open, value(folder))
	rt.call(sysUmask, register(callersMask))
	rt.Move(amd64.RAX, file)
	rt.Return()
}

// openWith opens the path as the file, and leaves the result in RAX too.
func (rt *routine) openWith(flags int64) {
	rt.Set(amd64.RDX, flags)
	rt.Call(rt.openPath)
}

// refusePlantedFile fails in a privileged program unless the file has one name, and is its user's or root's.
func (rt *routine) refusePlantedFile() {
	const (
		emptyPath      = 0x1000
		linksAt, uidAt = smallAt + 16, smallAt + 28
		owner          = amd64.RDX
	)
	done := rt.Label()
	rt.ifSet(unprivileged, done)
	rt.call(sysNewfstatat, register(file), rt.text(""), local(smallAt), number(emptyPath))
	rt.If(amd64.RAX, amd64.Negative, 0, rt.failCall)
	rt.expect(" has another name or owner, which is unsafe in a program that may be set-id")
	rt.Load(amd64.RAX, isa.At(workspace, linksAt))
	rt.If(amd64.RAX, amd64.NotEqual, 1, rt.fail)
	rt.Load(owner, isa.At(workspace, uidAt-4))
	rt.ShiftRight(owner, 32)
	rt.If(owner, amd64.Equal, 0, done)
	rt.call(sysGeteuid)
	rt.IfReg(owner, amd64.NotEqual, amd64.RAX, rt.fail)
	rt.Bind(done)
}
