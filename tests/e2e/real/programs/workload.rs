//! Threads on Rust's small signal stacks contend for a futex, panic, and start a child.
use std::sync::Mutex;
use std::{hint, panic, process, thread, time};

#[no_mangle]
#[inline(never)]
fn hold_and_work(total: &Mutex<u64>) {
    let mut total = total.lock().unwrap();
    thread::sleep(time::Duration::from_millis(20));
    std::mem::forget(hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
    for n in 0..50_000_000u64 {
        *total = hint::black_box(total.wrapping_add(n));
    }
}

fn main() {
    if std::env::args().len() > 1 {
        fn overflow(depth: u64) -> u64 {
            if hint::black_box(depth) == 0 { 0 } else { hint::black_box(overflow(depth + 1)) + 1 }
        }
        overflow(1);
    }
    let total = Mutex::new(0);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| hold_and_work(&total));
        }
    });
    panic::set_hook(Box::new(|_| ()));
    let panicked = thread::spawn(|| panic!()).join().is_err();
    let child = process::Command::new("sh").args(["-c", "exit 3"]).status().unwrap();
    println!("{} {panicked} {child}", total.lock().unwrap());
}
