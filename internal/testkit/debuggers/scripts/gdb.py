import os
import resource
import shlex

import gdb

SETTINGS = [
    "confirm off",
    "breakpoint always-inserted on",
    "print symbol off",
    "print elements 64",
    "print frame-arguments none",
    "print frame-info location",
    "print thread-events off",
    "auto-load off",
    "width unlimited",
]
MOST_SECONDS = 5
FRAME_SORTS = {gdb.INLINE_FRAME: " (inlined)", gdb.TAILCALL_FRAME: " (tail call)"}


def run(command):
    return gdb.execute(command, to_string=True)


def read(name, get):
    try:
        found = get()
        # Python's str, unlike "info locals", hands Go's printer a string that has no content.
        is_lost_string = found.is_optimized_out and found.type.name == "string"
        text = "<optimized out>" if is_lost_string else str(found)
        address = 0 if found.address is None else int(found.address)
        # A value is "optimized out" to gdb if any piece of it is.
        return value(name, text, text != "<optimized out>", address)
    except gdb.MemoryError as error:
        return value(name, str(error), True)
    except gdb.error as error:
        return value(name, str(error), False)


def values_of(frame):
    values = [] if frame.type() == gdb.TAILCALL_FRAME else [value("pc", hex(frame.pc()), True)]
    try:
        block = frame.block()
    except RuntimeError:
        return values
    frame.select()
    while block is not None and not block.is_static:
        for symbol in block:
            if symbol.is_argument or symbol.is_variable or symbol.is_constant:
                values.append(read(symbol.name, lambda: symbol.value(frame)))
            if symbol.is_argument and symbol.name.isidentifier():
                at_entry = symbol.name + "@entry"
                values.append(read(at_entry, lambda: gdb.parse_and_eval(at_entry)))
        block = block.superblock if block.function is None else None
    return values


def can_unwind():
    """gdb's search for tail calls may never end, and cannot be interrupted. So a child process tries it first."""
    child = os.fork()
    if child == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
            frame = gdb.newest_frame()
            while frame is not None:
                frame = frame.older()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


class Breakpoint(gdb.Breakpoint):
    """It stops no more once gdb could not unwind there."""

    is_hopeless = False

    def stop(self):
        self.is_hopeless = self.is_hopeless or not can_unwind()
        return not self.is_hopeless


class Gdb:
    def load(self, path):
        for setting in SETTINGS:
            run("set " + setting)
        run("file " + shlex.quote(path))

    def attach(self, path, commands):
        """Returns the entries of the auxiliary vector that are addresses."""
        self.load(path)
        for command in commands:
            run(command)
        entries = [line.split() for line in run("info auxv").splitlines()]
        return {int(words[0]): int(words[-1], 16) for words in entries if words[-1].startswith("0x")}

    def start(self, path, args, env, stdin):
        self.load(path)
        for assignment in env:
            run("set environment " + assignment)
        run("starti %s <%s >/dev/null" % (shlex.join(args), shlex.quote(stdin)))
        return gdb.selected_inferior().pid

    def write(self, address, data):
        gdb.selected_inferior().write_memory(address, data)

    def add_breakpoint(self, address):
        return Breakpoint("*%#x" % address)

    def remove_breakpoint(self, breakpoint):
        breakpoint.delete()

    def resume(self):
        run("continue")
        return gdb.selected_inferior().pid != 0

    def pc(self):
        return gdb.newest_frame().pc()

    def frames(self):
        frames = []
        frame = gdb.newest_frame()
        while frame is not None:
            line = frame.find_sal()
            file = line.symtab.filename if line.symtab else "?"
            title = "%s at %s:%d%s" % (frame.name(), file, line.line, FRAME_SORTS.get(frame.type(), ""))
            frames.append({"title": title, "values": values_of(frame)})
            frame = frame.older()
        return frames

    def kill(self):
        if gdb.selected_inferior().pid != 0:
            run("kill")


visit(Gdb())
