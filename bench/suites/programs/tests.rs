//! Tests for Rust's own harness, which runs them on threads and catches their panics.
use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::hint::black_box;
use std::panic::{catch_unwind, panic_any, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Arc, Barrier, Mutex};
use std::{env, fs, thread};

struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, SeqCst);
    }
}

#[inline(never)]
fn dive(depth: usize, drops: &AtomicUsize) -> usize {
    let _held = Box::new(Counted(drops));
    if depth == 0 {
        panic_any(42_u8);
    }
    dive(depth - 1, drops) + 1
}

fn numbers() -> impl Iterator<Item = u64> {
    (0..50_000_u64).map(|i| black_box(i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44)
}

macro_rules! panics {
    ($($name:ident, $message:literal, $body:expr;)*) => {$(
        #[test]
        #[should_panic(expected = $message)]
        fn $name() {
            black_box($body);
        }
    )*};
}

panics! {
    index, "out of bounds", vec![1, 2][black_box(2)];
    division, "divide by zero", 1 / black_box(0);
    nothing, "None", black_box(None::<u8>).unwrap();
    parsing, "InvalidDigit", black_box("ore").parse::<i32>().unwrap();
    boundary, "char boundary", &black_box("größe")[..3];
    capacity, "capacity overflow", Vec::<u64>::with_capacity(black_box(usize::MAX));
    borrowing, "borrowed", { let cell = RefCell::new(1); let _held = black_box(&cell).borrow(); cell.replace(2) };
    in_iterator, "at 7", numbers().enumerate().map(|(i, n)| if i == 7 { panic!("at {i}") } else { n.to_string() }).collect::<Vec<_>>();
    in_scope, "scoped thread", thread::scope(|s| { s.spawn(|| panic!("inner")); });
}

#[test]
fn unwinding_drops_everything() {
    for depth in 0..300 {
        let drops = AtomicUsize::new(0);
        let payload = catch_unwind(|| resume_unwind(catch_unwind(|| dive(depth, &drops)).unwrap_err())).unwrap_err();
        assert_eq!((payload.downcast_ref(), drops.into_inner()), (Some(&42_u8), depth + 1));
    }
}

#[test]
fn panic_in_a_sort_loses_nothing() {
    for fuse in (1..2000).step_by(37) {
        let drops = AtomicUsize::new(0);
        let sorted = catch_unwind(|| {
            let mut items: Vec<_> = numbers().take(500).map(|n| (n, Counted(&drops))).collect();
            let mut calls = 0;
            items.sort_by(|a, b| {
                calls += 1;
                assert_ne!(calls, fuse);
                a.0.cmp(&b.0)
            });
        });
        assert!(sorted.is_err() && drops.into_inner() == 500);
    }
}

#[test]
fn threads_panic_at_once() {
    let (drops, barrier, lock) = (AtomicUsize::new(0), Barrier::new(8), Mutex::new(()));
    thread::scope(|s| {
        let work = || {
            barrier.wait();
            (0..200).for_each(|_| assert!(catch_unwind(|| dive(9, &drops)).is_err()));
            let _guard = lock.lock();
            dive(0, &drops)
        };
        let threads: Vec<_> = (0..8).map(|_| s.spawn(work)).collect();
        threads.into_iter().for_each(|t| assert!(t.join().is_err()));
    });
    assert!(lock.is_poisoned());
    assert_eq!(drops.into_inner(), 8 * 2001);
}

#[test]
fn channels_and_thread_locals() {
    thread_local!(static HELD: RefCell<Option<Arc<()>>> = RefCell::new(None));
    let (token, (sender, receiver)) = (Arc::new(()), mpsc::sync_channel(64));
    let threads = [(); 4].map(|()| {
        let (token, sender) = (token.clone(), sender.clone());
        thread::spawn(move || {
            HELD.with(|held| held.replace(Some(token)));
            numbers().for_each(|n| sender.send(n).unwrap());
        })
    });
    drop(sender);
    assert_eq!(receiver.iter().sum::<u64>(), 4 * numbers().sum::<u64>());
    threads.into_iter().for_each(|t| t.join().unwrap());
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn collections_agree() {
    let (mut tree, mut table) = (BTreeMap::new(), HashMap::new());
    for n in numbers() {
        assert_eq!(tree.insert(n % 9001, n), table.insert(n % 9001, n));
        assert_eq!(tree.remove(&(n % 701)), table.remove(&(n % 701)));
    }
    let mut queue: VecDeque<_> = numbers().collect();
    queue.rotate_left(777);
    queue.make_contiguous().sort_unstable();
    assert_eq!(queue, numbers().collect::<BinaryHeap<_>>().into_sorted_vec());
}

#[test]
fn formats_and_parses() {
    for x in numbers().map(|n| (n as f64).powf(2.7) / 3e9) {
        assert_eq!(format!("{x:e}").parse(), Ok(x));
    }
    assert_eq!(format!("{:>6?}|{:#x}|{}", Some(1), u128::MAX >> 120, "größe".to_uppercase()), "Some(     1)|0xff|GRÖSSE");
}

#[inline(never)]
fn captures_here() -> String {
    black_box(Backtrace::force_capture()).to_string()
}

#[test]
fn backtrace_names_its_frames() {
    let trace = captures_here();
    assert!(trace.contains("captures_here") && trace.contains("run_test"), "{trace}");
}

#[test]
fn saves_maps() {
    fs::write(env::var("MAPS").unwrap(), fs::read("/proc/self/maps").unwrap()).unwrap();
}
