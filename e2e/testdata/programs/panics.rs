// Panics run destructors, and are caught, resumed, and carried out of a thread and out of main.
//@ status: 101
//@ build: rustc -Copt-level=3 pie strip
//@ build: rustc -Copt-level=0 nopie bfd
//@ build: rustc -Copt-level=s pie mold -g
//@ build: rustc -Copt-level=2 static-pie lld strip
//@ aarch64:
use std::panic;

// Rust has no other way to the return address.
#[cfg(target_arch = "aarch64")]
std::arch::global_asm!(".globl return_address", "return_address:", "mov x0, x30", "ret");
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(".globl return_address", "return_address:", "mov rax, [rsp]", "ret");

extern "C" {
    fn return_address() -> usize;
    static __ehdr_start: u8;
}

macro_rules! in_copy {
    () => {
        let offset = unsafe { return_address() - &__ehdr_start as *const u8 as usize };
        eprintln!("in-copy program {:x} line:{}", offset, line!());
    };
}

struct Noisy(u32);

impl Drop for Noisy {
    #[inline(always)]
    fn drop(&mut self) {
        in_copy!();
        println!("drop {}", self.0);
    }
}

#[inline(never)]
fn descend(depth: u32, index: usize) -> u32 {
    let _guard = Noisy(depth);
    let values = vec![10, 20, 30];
    if depth == 0 && index == 4 {
        // Training never comes here, so this panic starts in the cold copy.
        in_copy!();
        return values[index] + 1;
    }
    if depth == 0 {
        return values[index];
    }
    descend(depth - 1, index) + 1
}

#[inline(never)]
fn resume(index: usize) -> u32 {
    let _guard = Noisy(100);
    match panic::catch_unwind(|| descend(1, index)) {
        Ok(value) => value,
        Err(payload) => panic::resume_unwind(payload),
    }
}

fn main() {
    // The default message holds a thread id.
    panic::set_hook(Box::new(|_| println!("panic")));
    let arguments = std::env::args().count();
    assert_eq!(descend(2, arguments), 12 + 10 * arguments as u32);
    assert!(panic::catch_unwind(|| descend(2, arguments + 2)).is_err());
    if arguments == 1 {
        return;
    }
    assert!(panic::catch_unwind(|| resume(arguments + 2)).is_err());
    assert!(std::thread::spawn(move || resume(arguments + 2)).join().is_err());
    println!("every check passed");
    resume(arguments + 2);
}
