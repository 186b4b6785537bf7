import lldb


def check(error):
    if error.Fail():
        raise RuntimeError(error.GetCString())


def values_of(frame):
    # lldb makes up the pc of a frame that has left, and of one that is in an inlined call.
    callee = frame.GetThread().GetFrameAtIndex(max(frame.GetFrameID() - 1, 0))
    is_made_up = frame.IsArtificial() or frame.GetFrameID() > 0 and callee.IsInlined()
    values = [] if is_made_up else [value("pc", hex(frame.GetPC()), True)]
    arguments, local_variables, statics, in_scope_only = True, True, False, True
    for variable in frame.GetVariables(arguments, local_variables, statics, in_scope_only):
        address = variable.GetLoadAddress()
        values.append(value(variable.GetName() or "", str(variable).strip(), variable.GetError().Success(),
                            0 if address == lldb.LLDB_INVALID_ADDRESS else address))
    return values


def title_of(frame):
    line = frame.GetLineEntry()
    sort = " (inlined)" if frame.IsInlined() else " (tail call)" if frame.IsArtificial() else ""
    column = 0 if frame.IsArtificial() else line.GetColumn()  # it goes with the pc
    return "%s at %s:%d:%d%s" % (frame.GetFunctionName(), line.GetFileSpec(), line.GetLine(), column, sort)


class Lldb:
    def __init__(self, debugger):
        self.debugger = debugger
        debugger.SetAsync(False)
        debugger.HandleCommand("settings set symbols.enable-external-lookup false")

    def start(self, path, args, env, stdin):
        self.target = self.debugger.CreateTarget(path)
        launch = lldb.SBLaunchInfo(args)
        launch.SetEnvironmentEntries(env, True)
        launch.SetLaunchFlags(lldb.eLaunchFlagDisableASLR | lldb.eLaunchFlagStopAtEntry)
        launch.AddOpenFileAction(0, stdin, True, False)
        launch.AddOpenFileAction(1, "/dev/null", False, True)
        error = lldb.SBError()
        self.process = self.target.Launch(launch, error)
        check(error)
        return self.process.GetProcessID()

    def write(self, address, data):
        error = lldb.SBError()
        self.process.WriteMemory(address, data, error)
        check(error)

    def add_breakpoint(self, address):
        return self.target.BreakpointCreateByAddress(address)

    def remove_breakpoint(self, breakpoint):
        self.target.BreakpointDelete(breakpoint.GetID())

    def resume(self):
        check(self.process.Continue())
        return self.process.GetState() == lldb.eStateStopped

    def pc(self):
        return self.process.GetSelectedThread().GetFrameAtIndex(0).GetPC()

    def frames(self):
        return [{"title": title_of(frame), "values": values_of(frame)} for frame in self.process.GetSelectedThread()]

    def kill(self):
        self.process.Kill()


def __lldb_init_module(debugger, _):
    visit(Lldb(debugger))
