#[inline(never)]
fn step(x: u64) -> u64 {
    if x % 2 == 1 { 3 * x + 1 } else { x / 2 }
}

fn main() {
    let mut steps = 0u64;
    for mut x in 1..40000 {
        while x != 1 {
            x = step(x);
            steps += 1;
        }
    }
    println!("{}", steps);
}
