// Works D's exceptions, fibers and collector. In training nothing is thrown, so every handler is cold.
module dlang;

import core.exception : RangeError;
import core.memory : GC;
import core.thread : Fiber, Thread;
import std.algorithm : map, sum;
import std.conv : to;
import std.file : append, read;
import std.process : environment;
import std.range : iota;
import std.stdio : stdout, writeln;

__gshared bool training;

pragma(inline, false) void step(int round, string message) {
    if (!training && round % 100 == 99) throw new Exception(message);
}

string chaining() {
    string messages;
    foreach (round; 0 .. 200) {
        try {
            try step(round, "work");
            finally step(round, "cleanup");
        } catch (Exception first) {
            for (Throwable link = first; link; link = link.next) messages ~= link.msg ~ ";";
        }
    }
    return messages;
}

pragma(inline, false) void guarded(int round, int depth, ref int[3] exits) {
    scope (exit) exits[0]++;
    scope (success) exits[1]++;
    scope (failure) exits[2]++;
    if (depth == 0) step(round, "deep");
    else guarded(round, depth - 1, exits);
}

string guards() {
    int[3] exits;
    foreach (round; 0 .. 1000) {
        try guarded(round, round % 7, exits);
        catch (Exception) exits[0] += 1000;
    }
    return exits.to!string;
}

string bounds() {
    auto numbers = new int[3];
    try return numbers[training ? 0 : 3].to!string;
    catch (RangeError error) return error.msg;
}

// The collector must find the array on each fiber's stack. Then each yields while its exception is in flight.
string fibers() {
    long total;
    Fiber[] all;
    foreach (i; 0 .. 8) all ~= new Fiber({
        auto kept = new int[500];
        kept[] = 3;
        Fiber.yield();
        scope (exit) total += kept.sum;
        scope (exit) Fiber.yield();
        step(99, "fiber");
    }, 1 << 18);
    foreach (fiber; all) fiber.call();
    GC.collect();
    foreach (fiber; all) fiber.call();
    foreach (fiber; all) {
        try fiber.call();
        catch (Exception) total++;
    }
    return total.to!string;
}

class Tree {
    Tree left, right;
    this(int depth) {
        if (depth == 0) return;
        left = new Tree(depth - 1);
        right = new Tree(depth - 1);
    }
    int size() { return left ? 1 + left.size + right.size : 1; }
}

// The collector stops the other threads with a signal, wherever they are.
string collector() {
    auto sizes = new int[4];
    Thread start(size_t i) {
        return new Thread({ sizes[i] = iota(200).map!(_ => new Tree(9).size).sum; }).start();
    }
    auto threads = [start(0), start(1), start(2), start(3)];
    foreach (i; 0 .. 10) GC.collect();
    foreach (thread; threads) thread.join();
    return sizes.to!string;
}

void report(string name, string result) {
    writeln("ok ", name, " ", result);
    stdout.flush();
}

void main(string[] args) {
    if (args[1] == "uncaught") {
        int[3] exits;
        guarded(99, 2, exits);
    }
    training = args[1] == "train";
    append(environment["MAPS"], read("/proc/self/maps"));
    report("chaining", chaining());
    report("guards", guards());
    report("bounds", bounds());
    report("fibers", fibers());
    if (!training) report("collector", collector());
}
