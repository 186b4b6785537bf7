package counting

import (
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/x86"
)

// A privileged program's caller chooses its working folder and umask, and may plant files and links in a folder
// such as /tmp. None of that may decide what the program writes to.

// enterFolderIfPrivileged opens the folder of the built-in path step by step, following no link.
func (h *hook) enterFolderIfPrivileged() {
	done := h.Label()
	h.ifSet(unprivileged, done)
	if filepath.IsAbs(h.to.Path) {
		h.enterFolder()
	} else {
		h.expect(" has a relative path, which is unsafe in a program that may be set-id")
		h.Jump(h.fail)
	}
	h.Bind(done)
}

func (h *hook) enterFolder() {
	path, _ := filepath.Split(h.to.Path)
	steps := append([]string{"/"}, strings.FieldsFunc(path, func(r rune) bool { return r == '/' })...)
	h.expect(" cannot be reached without following links, as a program that may be set-id must")
	for _, step := range steps {
		h.run(h.open, value(folder), h.text(step), number(openToPass))
		h.If(x86.RAX, x86.Negative, 0, h.failCall)
		h.get(file, value(folder)) // which the next open closes
		h.put(folder, register(x86.RAX))
	}
	h.put(nameOffset, number(int64(len(path))))
}

// defineOpenPath opens the path with the flags in RDX. A privileged program follows no link, and makes a private file.
func (h *hook) defineOpenPath() {
	const privateMask, callersMask = 0o077, x86.R8
	privileged := h.Label()
	h.Bind(h.openPath)
	h.get(x86.RSI, local(pathAt))
	h.get(x86.RAX, value(nameOffset))
	h.Add(x86.RSI, x86.RAX)
	h.unlessSet(unprivileged, privileged)
	h.arguments(value(folder))
	h.Jump(h.open)

	h.Bind(privileged)
	h.call(sysUmask, number(privateMask))
	h.Move(callersMask, x86.RAX)
	h.Advance(x86.RDX, noFollow)
	h.run(h.open, value(folder))
	h.call(sysUmask, register(callersMask))
	h.Move(x86.RAX, file)
	h.Return()
}

// openWith opens the path as the file, and leaves the result in RAX too.
func (h *hook) openWith(flags int64) {
	h.Set(x86.RDX, flags)
	h.Call(h.openPath)
}

// refusePlantedFile fails in a privileged program unless the file has one name, and is its user's or root's.
func (h *hook) refusePlantedFile() {
	const (
		emptyPath      = 0x1000
		linksAt, uidAt = smallAt + 16, smallAt + 28
		owner          = x86.RDX
	)
	done := h.Label()
	h.ifSet(unprivileged, done)
	h.call(sysNewfstatat, register(file), h.text(""), local(smallAt), number(emptyPath))
	h.If(x86.RAX, x86.Negative, 0, h.failCall)
	h.expect(" has another name or owner, which is unsafe in a program that may be set-id")
	h.Load(x86.RAX, x86.At(workspace, linksAt))
	h.If(x86.RAX, x86.NotEqual, 1, h.fail)
	h.Load(owner, x86.At(workspace, uidAt-4))
	h.ShiftRight(owner, 32)
	h.If(owner, x86.Equal, 0, done)
	h.call(sysGeteuid)
	h.IfReg(owner, x86.NotEqual, x86.RAX, h.fail)
	h.Bind(done)
}
