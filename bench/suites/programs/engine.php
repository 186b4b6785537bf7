<?php
// Works PHP's compiler, collector, fibers and signal handlers.

function fibonacci($n) {
    return $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2);
}

$tests = [
    'compiler' => function () {
        $free = opcache_get_status()['jit']['buffer_free'];
        $results = [fibonacci(24), fibonacci(15.5)];
        if (opcache_get_status()['jit']['buffer_free'] === $free) throw new Error('nothing was compiled');
        return $results;
    },
    'strings' => function () {
        $words = array_map(fn($i) => preg_replace('/(\d)\1+/', '<$1>', $i ** 3), range(1, 5000));
        natsort($words);
        return md5(serialize($words));
    },
    'exceptions' => function () {
        $log = [];
        foreach (range(1, 600) as $i) {
            try {
                $numbers = [3, 1, 2];
                usort($numbers, fn($a, $b) => intdiv($a - $b, $i % 200));
            } catch (DivisionByZeroError $error) {
                $log[] = array_column($error->getTrace(), 'function');
            } finally {
                $log['finally'] = $i;
            }
        }
        return $log;
    },
    'fibers' => function () {
        $fiber = new Fiber(fn() => array_map(fn($i) => Fiber::suspend($i), range(1, 1000)));
        $sum = $fiber->start();
        foreach (range(1, 500) as $i) $sum += $fiber->resume();
        try {
            $fiber->throw(new Exception('stopped'));
        } catch (Exception $error) {
            return [$sum, $error->getMessage()];
        }
    },
    'collector' => function () {
        $alive = new WeakMap();
        foreach (range(1, 50000) as $i) {
            $node = new stdClass();
            $node->self = $node;
            $alive[$node] = $i;
        }
        gc_collect_cycles();
        return count($alive);
    },
    'signals' => function () {
        $received = 0;
        pcntl_async_signals(true);
        pcntl_signal(SIGALRM, function ($signal) use (&$received) { $received = $signal; });
        pcntl_alarm(1);
        while ($received === 0) md5('busy');
        return $received;
    },
];

file_put_contents(getenv('MAPS'), file_get_contents('/proc/self/maps'), FILE_APPEND);
$training = in_array('train', $argv);
foreach (array_slice($tests, 0, $training ? 2 : null) as $name => $test) {
    echo "ok $name ", json_encode($test()), "\n";
}
if ($training) exit;

// A fatal error leaves the engine by longjmp, here from a fiber's stack and through a function in C.
register_shutdown_function(function () {
    echo 'ok fatal error ', error_get_last()['message'], "\n";
    exit(0);
});
(new Fiber(fn() => array_map(fn() => trigger_error('given up', E_USER_ERROR), [1])))->start();
