//! Fails in the way that its argument names. Zig's handlers then unwind, and read the program's own DWARF.
const std = @import("std");

noinline fn pick(index: usize) u8 {
    return ([_]u8{ 1, 2 })[index];
}

inline fn double(number: u8) u8 {
    return number * 2;
}

noinline fn quadruple(number: u8) u8 {
    return double(double(number));
}

noinline fn load(address: usize) u8 {
    return @as(*volatile u8, @ptrFromInt(address)).*;
}

const Plan = struct { index: usize = 1, number: u8 = 3, address: usize };

noinline fn work(plan: Plan) void {
    var sum: u64 = 0;
    for (0..10000) |_| {
        sum += pick(plan.index);
        sum += quadruple(plan.number);
        sum += load(plan.address);
    }
    std.mem.doNotOptimizeAway(sum);
}

fn saveMaps() !void {
    var buffer: [1 << 16]u8 = undefined;
    const maps = try std.fs.cwd().readFile("/proc/self/maps", &buffer);
    try std.fs.cwd().writeFile(.{ .sub_path = std.posix.getenv("MAPS").?, .data = maps });
}

pub fn main() !void {
    try saveMaps();
    const Failure = enum { none, bounds, overflow, segfault, thread };
    const failure = std.meta.stringToEnum(Failure, std.mem.span(std.os.argv[1])).?;
    var plan = Plan{ .address = @intFromPtr(std.os.argv[0]) };
    switch (failure) {
        .none => {},
        .bounds, .thread => plan.index = std.os.argv.len,
        .overflow => plan.number = 100,
        .segfault => plan.address = 8,
    }
    if (failure == .thread) {
        const thread = try std.Thread.spawn(.{}, work, .{plan});
        thread.join();
    }
    work(plan);
}
