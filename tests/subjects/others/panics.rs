// Three panics, chosen by the argument.
#[inline(never)]
fn price(prices: &[i64], at: usize) -> i64 {
    prices[at]
}

#[inline(never)]
fn parse(text: &str) -> i64 {
    text.parse().expect("a price is a number")
}

#[inline(never)]
fn balance(text: &str) -> i64 {
    assert!(text.is_empty(), "the ledger is out of balance");
    0
}

fn main() {
    let name = std::env::args().nth(1).unwrap();
    let result = match name.as_str() {
        "price" => price(&[1, 2, 3], name.len()),
        "parse" => parse(&name),
        _ => balance(&name),
    };
    println!("{}", result);
}
