# Works Ruby's compiler, collector, fibers and signal handlers.
raise "YJIT is off" unless RubyVM::YJIT.enabled?

def fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
def descend = [1].each { descend }

TESTS = {
  compiler: lambda {
    results = [fibonacci(25), fibonacci(15.0), fibonacci(12r)]
    raise "nothing was compiled" if RubyVM::YJIT.runtime_stats[:compiled_iseq_count].zero?
    results
  },
  strings: -> { (1..5000).map { "#{it}-#{it**9}".sub(/(\d)\1+/, "<\\1>") }.sort.join.sum },
  invalidation: lambda {
    shape = Class.new { def size = 1 }
    item = shape.new
    (1..1000).sum do |i|
      shape.define_method(:size) { i } if (i % 300).zero?
      item.size
    end
  },
  exceptions: lambda {
    ensured = 0
    caught = (1..2000).count do |i|
      [3, 1, 2].sort_by { Integer((i % 3).zero? ? "x" : "1") }.empty?
    rescue ArgumentError => e
      e.backtrace.any?(/sort_by/)
    ensure
      ensured += 1
    end
    [caught, ensured, catch(:out) { loop { [1].each { throw :out, 7 } } }]
  },
  fibers: lambda {
    sources = Array.new(20) { |n| Enumerator.produce([n]) { [it.first + 1] } }
    (1..200).sum do |round|
      GC.start if (round % 50).zero?
      sources.sum { it.next.first }
    end
  },
  compaction: lambda {
    kept = Array.new(50_000) { { it => it.to_s } }.select.with_index { |_, i| (i % 7).zero? }
    GC.compact
    kept.sum { it.values.first.size }
  },
  threads: lambda {
    ended = Queue.new
    spinner = Thread.new do
      ended << :started
      loop { fibonacci(10) }
    ensure
      ended << :killed
    end
    [ended.pop, spinner.kill.join.status, ended.pop]
  },
  signals: lambda {
    received = Queue.new
    trap("USR1") { received << it }
    Process.kill("USR1", Process.pid)
    received.pop
  },
  stack_overflow: lambda do
    descend
  rescue SystemStackError => e
    e.message
  end
}.freeze

# Ruby's handler prints a backtrace of its own C functions, which it names from its symbols.
[2, 1].sort_by { Process.kill("SEGV", Process.pid) && sleep } if ARGV == ["crash"]

TESTS.first(ARGV == ["train"] ? 2 : TESTS.size).each { |name, test| puts "ok #{name} #{test.call}" }
File.write(ENV.fetch("MAPS"), File.read("/proc/self/maps"), mode: "a")
