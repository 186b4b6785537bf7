package startup

import (
	"path/filepath"
	"strings"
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
	openToPass := pathOnly | closeOnExec | int64(rt.linux.Directory|rt.linux.NoFollow)
	for _, step := range steps {
		rt.run(rt.open, value(folder), rt.text(step), number(openToPass))
		rt.If(Result, Negative, 0, rt.failCall)
		rt.get(file, value(folder)) // which the next open closes
		rt.put(folder, register(Result))
	}
	rt.put(nameOffset, number(int64(len(path))))
}

// defineOpenPath opens the path with the flags in Arg2. A privileged program follows no link, and makes a private file.
func (rt *routine) defineOpenPath() {
	const privateMask, callersMask = 0o077, Arg4
	privileged := rt.Label()
	rt.Bind(rt.openPath)
	rt.get(Arg1, local(pathAt))
	rt.get(Result, value(nameOffset))
	rt.Add(Arg1, Result)
	rt.unlessSet(unprivileged, privileged)
	rt.arguments(value(folder))
	rt.Jump(rt.open)

	rt.Bind(privileged)
	rt.call(SysUmask, number(privateMask))
	rt.Move(callersMask, Result)
	rt.Advance(Arg2, rt.linux.NoFollow)
	rt.run(rt.open, value(folder))
	rt.call(SysUmask, register(callersMask))
	rt.Move(Result, file)
	rt.Return()
}

// openWith opens the path as the file, and leaves the result in Result too.
func (rt *routine) openWith(flags int64) {
	rt.Set(Arg2, flags)
	rt.Call(rt.openPath)
}

// refusePlantedFile fails in a privileged program unless the file has one name, and is its user's or root's.
func (rt *routine) refusePlantedFile() {
	const (
		emptyPath = 0x1000
		owner     = Arg2
	)
	done := rt.Label()
	rt.ifSet(unprivileged, done)
	rt.call(SysNewfstatat, register(file), rt.text(""), local(smallAt), number(emptyPath))
	rt.If(Result, Negative, 0, rt.failCall)
	rt.expect(" has another name or owner, which is unsafe in a program that may be set-id")
	rt.loadStatus(Result, rt.linux.Links)
	rt.If(Result, NotEqual, 1, rt.fail)
	rt.loadStatus(owner, rt.linux.Owner)
	rt.If(owner, Equal, 0, done)
	rt.call(SysGeteuid)
	rt.IfReg(owner, NotEqual, Result, rt.fail)
	rt.Bind(done)
}

// loadStatus reads a member of the struct stat at smallAt, through the word that ends with it.
func (rt *routine) loadStatus(dst Reg, m Member) {
	before := wordSize - m.Size
	rt.Load(dst, offsetFrom(workspace, smallAt+m.At-before))
	if before > 0 {
		rt.ShiftRight(dst, uint8(8*before))
	}
}
