// Panics, which aborts.
mod shop {
    #[inline(never)]
    pub fn check_out(items: &[u32], at: usize) -> u32 {
        items[at]
    }
}

fn main() {
    let total = shop::check_out(&[1, 2], std::env::args().count() + 7);
    println!("{total}");
}
