-- Works LuaJIT's compiler, and its ways through C frames: errors, callbacks, coroutines and finalizers.
local ffi = require("ffi")
ffi.cdef("void qsort(void *base, size_t count, size_t size, int (*compare)(const int *, const int *));")
assert(jit.status(), "the compiler is off")

local tests = {}
local function test(name, body) tests[#tests + 1] = { name = name, body = body } end

test("traces", function()
  local compiled, sum = 0, 0
  local function count(event) compiled = compiled + (event == "stop" and 1 or 0) end
  jit.attach(count, "trace")
  for i = 1, 1e6 do
    sum = (sum + (i % 7 == 0 and #tostring(i) or bit.bxor(i, 85))) % 1000003
  end
  jit.attach(count)
  assert(compiled > 0)
  return sum
end)

test("collector", function()
  local finalized = 0
  local function finalize() finalized = finalized + 1 end
  for _ = 1, 20000 do ffi.gc(ffi.new("int[8]"), finalize) end
  collectgarbage()
  collectgarbage()
  return finalized
end)

test("errors through C", function()
  local caught = 0
  for i = 1, 2000 do
    local sorted = pcall(table.sort, { 3, 1, 2 }, function(a, b)
      return ("x"):gsub(".", function() assert(i % 3 > 0) end) and a < b
    end)
    caught = caught + (sorted and 0 or 1)
  end
  return caught .. select(2, loadstring("return 1 +"))
end)

test("errors in traces", function()
  local caught = 0
  for i = 1, 5000 do
    caught = caught + (pcall(string.rep, "xyz", i % 500 == 0 and 2 ^ 30 or 2) and 0 or 1)
  end
  return caught
end)

test("callbacks", function()
  local numbers = ffi.new("int[500]")
  for i = 0, 499 do numbers[i] = i * 7919 % 503 end
  ffi.C.qsort(numbers, 500, 4, function(a, b) return a[0] - b[0] end)
  local _, message = pcall(ffi.C.qsort, numbers, 100, 4, function() error("through qsort", 0) end)
  return numbers[250] .. message
end)

test("coroutines", function()
  local next_number = coroutine.wrap(function()
    for i = 1, 1000 do pcall(coroutine.yield, i) end
    error("spent", 0)
  end)
  local sum = 0
  local _, message = pcall(function()
    while true do sum = sum + next_number() end
  end)
  return sum .. message
end)

test("stack overflow", function()
  local function descend() return 1 + descend() end
  return select(2, xpcall(descend, debug.traceback)):match("stack overflow")
end)

test("profiler's signals", function()
  local profile, samples = require("jit.profile"), 0
  profile.start("i1", function() samples = samples + 1 end)
  jit.off(true) -- a trace would read the count only once
  while samples < 20 do ("ab"):rep(500):gsub("a", "c") end
  profile.stop()
  return "sampled"
end)

io.stdout:setvbuf("line")
for i = 1, arg[1] == "train" and 2 or #tests do
  print("ok " .. tests[i].name .. " " .. tests[i].body())
end
local saved = io.open(os.getenv("MAPS"), "a")
saved:write(io.open("/proc/self/maps"):read("*a"))
saved:close()
