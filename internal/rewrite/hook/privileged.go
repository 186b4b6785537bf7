package hook

import (
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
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
		h.If(amd64.RAX, amd64.Negative, 0, h.failCall)
		h.get(file, value(folder)) // which the next open closes
		h.put(folder, register(amd64.RAX))
	}
	h.put(nameOffset, number(int64(len(path))))
}

// defineOpenPath opens the path with the flags in RDX. A privileged program follows no link, and makes a private file.
func (h *hook) defineOpenPath() {
	const privateMask, callersMask = 0o077, amd64.R8
	privileged := h.Label()
	h.Bind(h.openPath)
	h.get(amd64.RSI, local(pathAt))
	h.get(amd64.RAX, value(nameOffset))
	h.Add(amd64.RSI, amd64.RAX)
	h.unlessSet(unprivileged, privileged)
	h.arguments(value(folder))
	h.Jump(h.open)

	h.Bind(privileged)
	h.call(sysUmask, number(privateMask))
	h.Move(callersMask, amd64.RAX)
	h.Advance(amd64.RDX, noFollow)
	h.run(h.open, value(folder))
	h.call(sysUmask, register(callersMask))
	h.Move(amd64.RAX, file)
	h.Return()
}

// openWith opens the path as the file, and leaves the result in RAX too.
func (h *hook) openWith(flags int64) {
	h.Set(amd64.RDX, flags)
	h.Call(h.openPath)
}

// refusePlantedFile fails in a privileged program unless the file has one name, and is its user's or root's.
func (h *hook) refusePlantedFile() {
	const (
		emptyPath      = 0x1000
		linksAt, uidAt = smallAt + 16, smallAt + 28
		owner          = amd64.RDX
	)
	done := h.Label()
	h.ifSet(unprivileged, done)
	h.call(sysNewfstatat, register(file), h.text(""), local(smallAt), number(emptyPath))
	h.If(amd64.RAX, amd64.Negative, 0, h.failCall)
	h.expect(" has another name or owner, which is unsafe in a program that may be set-id")
	h.Load(amd64.RAX, isa.At(workspace, linksAt))
	h.If(amd64.RAX, amd64.NotEqual, 1, h.fail)
	h.Load(owner, isa.At(workspace, uidAt-4))
	h.ShiftRight(owner, 32)
	h.If(owner, amd64.Equal, 0, done)
	h.call(sysGeteuid)
	h.IfReg(owner, amd64.NotEqual, amd64.RAX, h.fail)
	h.Bind(done)
}
