package debuggers

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Delve returns the debugger that runs a dlv command, and drives it by JSON-RPC on a socket in a private folder.
func Delve(path string) Debugger {
	return func(ctx context.Context, l Launch, places []Place) (Session, error) {
		private, err := os.MkdirTemp("", "dlv")
		if err != nil {
			return Session{}, err
		}
		defer func() { _ = os.RemoveAll(private) }()
		socket := filepath.Join(private, "socket")

		cmd := l.command(ctx, path, slices.Concat([]string{
			"exec", l.Path, "--headless", "--listen=unix:" + socket, "--disable-aslr",
			"-r", "stdin:" + cmp.Or(l.Stdin, os.DevNull), "-r", "stdout:" + os.DevNull, "--",
		}, l.Args)...)
		cmd.Env = append(cmd.Env, l.Env...)
		var complaints bytes.Buffer
		cmd.Stderr = &complaints
		announcements, err := cmd.StdoutPipe()
		if err != nil {
			return Session{}, err
		}
		if err := cmd.Start(); err != nil {
			return Session{}, err
		}
		session, err := driveDelve(announcements, socket, l, places)
		if err != nil {
			_ = cmd.Process.Signal(os.Interrupt)
		}
		if err := errors.Join(err, cmd.Wait()); err != nil {
			return Session{}, failure(cmd, err, complaints.Bytes())
		}
		return session, nil
	}
}

func driveDelve(announcements io.Reader, socket string, l Launch, places []Place) (session Session, err error) {
	// Its first line says that it listens.
	if _, err := bufio.NewReader(announcements).ReadString('\n'); err != nil {
		return session, err
	}
	client, err := jsonrpc.Dial("unix", socket)
	if err != nil {
		return session, err
	}
	d := delve{client}
	defer func() {
		// Delve may close the connection before it answers, and its exit status tells of a failure.
		_ = d.Call("RPCServer.Detach", struct{ Kill bool }{true}, &struct{}{})
		_ = d.Close()
	}()
	if session.Bias, err = d.prepare(l); err != nil {
		return session, err
	}
	session.Stops, err = d.visit(places, session.Bias)
	return session, err
}

type delve struct{ *rpc.Client }

// The parts of Delve's API that are used here.
type (
	delveBreakpoint struct {
		ID    int      `json:"id"`
		Addrs []uint64 `json:"addrs"`
	}
	delveThread struct {
		PC          uint64
		GoroutineID int64
		ID          int
		Breakpoint  *delveBreakpoint
	}
	delveFrame struct {
		PC                uint64
		File, Err         string
		Line              int
		Function          struct{ Name string }
		Arguments, Locals []delveVariable
	}
	delveVariable struct {
		Name, Type, Value, Unreadable string
		Addr, Flags                   uint64
		OnlyAddr                      bool
		Len                           int64
		Children                      []delveVariable
	}
	delveLimits struct {
		MaxVariableRecurse, MaxStringLen, MaxArrayValues, MaxStructFields int
	}
)

// prepare replaces the random bytes from which the runtime seeds its hashes, and returns the bias.
func (d delve) prepare(l Launch) (uint64, error) {
	const atEntry, atRandom = 9, 25
	var process struct{ Pid int }
	if err := d.Call("RPCServer.ProcessPid", struct{}{}, &process); err != nil {
		return 0, err
	}
	stored, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", process.Pid))
	if err != nil {
		return 0, err
	}
	auxv := map[uint64]uint64{}
	for pair := range slices.Chunk(stored, 16) {
		auxv[binary.LittleEndian.Uint64(pair)] = binary.LittleEndian.Uint64(pair[8:])
	}
	for _, addr := range []uint64{auxv[atRandom], auxv[atRandom] + 8} {
		assignment := struct {
			Scope         struct{ GoroutineID int }
			Symbol, Value string
		}{Symbol: fmt.Sprintf("*(*uint64)(%#x)", addr), Value: fmt.Sprint(uint64(l.Seed) * 0x0101010101010101)}
		assignment.Scope.GoroutineID = -1
		if err := d.Call("RPCServer.Set", assignment, &struct{}{}); err != nil {
			return 0, err
		}
	}
	entry, err := entryPoint(l.Path)
	return auxv[atEntry] - entry, err
}

func (d delve) visit(places []Place, bias uint64) ([]Stop, error) {
	waiting := map[int]int{} // the indexes of the places, by breakpoint
	for i, place := range places {
		var request, answer struct{ Breakpoint delveBreakpoint }
		for _, addr := range place.Addresses {
			request.Breakpoint.Addrs = append(request.Breakpoint.Addrs, addr+bias)
		}
		if err := d.Call("RPCServer.CreateBreakpoint", request, &answer); err != nil {
			return nil, err
		}
		waiting[answer.Breakpoint.ID] = i
	}
	stops := make([]Stop, len(places))
	for len(waiting) > 0 {
		threads, err := d.resume()
		if threads == nil || err != nil {
			return stops, err
		}
		for _, thread := range threads {
			if thread.Breakpoint == nil {
				continue
			}
			i, ok := waiting[thread.Breakpoint.ID]
			if !ok {
				continue
			}
			stops[i].Hit++
			if thread.PC-bias != places[i].Wanted && stops[i].Hit != places[i].LastHit {
				continue
			}
			stops[i].Address = thread.PC - bias
			if stops[i].Frames, err = d.frames(thread); err != nil {
				return nil, err
			}
			delete(waiting, thread.Breakpoint.ID)
			if err := d.Call("RPCServer.ClearBreakpoint", thread.Breakpoint, &struct{}{}); err != nil {
				return nil, err
			}
		}
	}
	return stops, nil
}

// resume returns no threads once the program has ended.
func (d delve) resume() ([]delveThread, error) {
	var answer struct {
		State struct{ Threads []delveThread }
	}
	err := d.Call("RPCServer.Command", struct{ Name string }{"continue"}, &answer)
	return answer.State.Threads, err
}

func (d delve) frames(thread delveThread) (frames []Frame, err error) {
	choice := struct {
		Name     string
		ThreadID int
	}{"switchThread", thread.ID}
	if err := d.Call("RPCServer.Command", choice, &struct{}{}); err != nil {
		return nil, err
	}
	request := struct {
		ID, Depth int
		Cfg       delveLimits
	}{-1, 1000, delveLimits{MaxVariableRecurse: 1, MaxStringLen: 64, MaxArrayValues: 8, MaxStructFields: -1}}
	var answer struct{ Locations []delveFrame }
	err = d.Call("RPCServer.Stacktrace", request, &answer)
	for _, f := range answer.Locations {
		frame := Frame{
			Title:  strings.TrimSpace(fmt.Sprintf("%s at %s:%d %s", f.Function.Name, f.File, f.Line, f.Err)),
			Values: []Value{{Name: "pc", Text: fmt.Sprintf("%#x", f.PC), Known: true}},
		}
		for _, v := range slices.Concat(f.Arguments, f.Locals) {
			frame.Values = append(frame.Values, Value{v.Name, v.Type + " " + v.text(), v.hasLocation(), v.address()})
		}
		frames = append(frames, frame)
	}
	return frames, err
}

func (v delveVariable) hasLocation() bool { return v.Addr != 0 || v.Unreadable == "" }

func (v delveVariable) address() uint64 {
	const madeUpAddress = 1 << 5 // as a variable in registers has
	if v.Flags&madeUpAddress != 0 {
		return 0
	}
	return v.Addr
}

func (v delveVariable) text() string {
	switch {
	case v.Unreadable != "":
		return "unreadable: " + v.Unreadable
	case v.OnlyAddr:
		return fmt.Sprintf("%#x", v.Addr)
	case len(v.Children) == 0:
		return fmt.Sprintf("%q len %d", v.Value, v.Len)
	}
	var parts []string
	for _, child := range v.Children {
		parts = append(parts, child.Name+": "+child.text())
	}
	return fmt.Sprintf("%s len %d {%s}", v.Value, v.Len, strings.Join(parts, ", "))
}
