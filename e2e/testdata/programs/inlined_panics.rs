// A panic passes inlined frames, and drops each value once.
//@ inlined: guarded>passing
//@ build: rustc -O pie
//@ build: rustc -O nopie -Cforce-frame-pointers=yes
//@ inlined: passing>indexing
//@ aarch64: -O2
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};

static DROPS: AtomicUsize = AtomicUsize::new(0);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Ordering::Relaxed);
    }
}

#[no_mangle]
#[inline(never)]
pub fn indexing(values: &[usize], index: usize) -> usize {
    values[index]
}

#[no_mangle]
#[inline(never)]
pub fn passing(values: &[usize], index: usize) -> usize {
    indexing(values, index) + 1
}

#[no_mangle]
#[inline(never)]
pub fn guarded(values: &[usize], index: usize) -> usize {
    let _guard = Guard;
    let found = passing(values, index);
    // A call through a pointer leaves a register free, which position-independent code needs to open a frame.
    found + black_box(usize::next_power_of_two as fn(usize) -> usize)(1)
}

fn main() {
    let values = black_box([1, 2, 3]);
    let sum: usize = (0..30000).map(|i| guarded(black_box(&values), black_box(i % 3))).sum();
    assert_eq!(sum, 30000 * 4);
    if std::env::args().count() > 1 {
        std::panic::set_hook(Box::new(|info| println!("{}", info)));
        assert!(std::panic::catch_unwind(|| guarded(&values, black_box(3))).is_err());
        assert_eq!(DROPS.load(Ordering::Relaxed), 30001);
    }
    println!("{}", sum);
}
