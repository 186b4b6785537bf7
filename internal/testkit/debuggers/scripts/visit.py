# What gdb's script and lldb's share. Each follows this text, and gives visit an object that drives its debugger.
import json
import struct

AT_ENTRY = 9
AT_RANDOM = 25


def value(name, text, known, address=0):
    return {"name": name, "text": text, "known": known, "address": address}


def visit(debugger):
    with open("request.json") as f:
        request = json.load(f)
    if "connect" in request:
        auxv = debugger.attach(request["path"], request["connect"])
    else:
        pid = debugger.start(request["path"], request.get("args", []), request.get("env", []),
                             request.get("stdin", "/dev/null"))
        with open("/proc/%d/auxv" % pid, "rb") as f:
            auxv = dict(struct.iter_unpack("QQ", f.read()))
    debugger.write(auxv[AT_RANDOM], bytes([request["seed"]] * 16))
    bias = auxv[AT_ENTRY] - request["entry"]

    places = request["places"]
    stops = [{"hit": 0} for _ in places]
    waiting = {address: i for i, place in enumerate(places) for address in place["addresses"]}
    breakpoints = {address: debugger.add_breakpoint(address + bias) for address in waiting}
    while waiting and debugger.resume():
        address = debugger.pc() - bias
        if address not in waiting:
            continue
        place, stop = places[waiting[address]], stops[waiting[address]]
        stop["hit"] += 1
        if address == place["wanted"] or stop["hit"] == place["lastHit"]:
            stop.update(address=address, frames=debugger.frames())
            for done in place["addresses"]:
                debugger.remove_breakpoint(breakpoints[done])
                del waiting[done]
    debugger.kill()
    with open("session.json", "w") as f:
        json.dump({"bias": bias, "stops": stops}, f)


