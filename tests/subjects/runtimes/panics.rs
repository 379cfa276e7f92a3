// Usage: panics WAY, with a text for its messages in $CANARY
// Ends in the way that is named. The ways that begin with "calm" abort with no panic under way.
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::{panic, process, thread};

mod shop {
    use std::hint::black_box;

    #[inline(never)]
    pub fn check_out(way: &str, text: &str) -> usize {
        let prices = [3, 5, 8];
        match way {
            "literal" => panic!("the till is closed"),
            "formatted" => panic!("no customer is named {text:?}\nin {} files", way.len()),
            "long" => panic!("{}", "Köln ".repeat(300)),
            "none" => text.find('\n').unwrap(),
            "unwrap" => text.parse().unwrap(),
            "expect" => text.find('\n').expect("an order has two lines"),
            "index" => prices[text.len() + 3],
            "slice" => text[text.len() + 1..].len(),
            "divide" => text.len() / black_box(0),
            "assert" => {
                assert_eq!(text.len(), 1000, "the ledger is out of balance");
                0
            }
            "any" => std::panic::panic_any((text.as_ptr() as usize, 2usize)),
            _ => 0,
        }
    }
}

struct Receipt;

impl Drop for Receipt {
    #[inline(never)]
    fn drop(&mut self) {
        black_box(shop::check_out(black_box("index"), ""));
    }
}

#[inline(never)]
extern "C" fn callback(text: &&str) -> usize {
    shop::check_out(black_box("formatted"), text) + 1
}

// The buffer keeps what an earlier panic left on the stack.
#[inline(never)]
fn give_up<const SIZE: usize>() {
    let buffer = MaybeUninit::<[u8; SIZE]>::uninit();
    black_box(&buffer);
    process::abort();
}

fn survive(text: &str) {
    assert!(panic::catch_unwind(|| shop::check_out(black_box("formatted"), text)).is_err());
}

fn abort_in_hook() {
    if cfg!(no_hook) {
        return;
    }
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        print(info);
        process::abort();
    }));
}

fn main() {
    let way = std::env::args().nth(1).unwrap();
    let text = std::env::var("CANARY").unwrap();
    match way.as_str() {
        "thread" => drop(thread::spawn(move || shop::check_out("unwrap", &text)).join()),
        "hook" => {
            abort_in_hook();
            black_box(shop::check_out("formatted", &text));
        }
        "second" => {
            survive(&text);
            abort_in_hook();
            black_box(shop::check_out("literal", &text));
        }
        "double" => {
            let _receipt = Receipt;
            black_box(shop::check_out("formatted", &text));
        }
        "extern" => drop(black_box(callback(&text.as_str()))),
        "calm" => process::abort(),
        "calm-small" => {
            survive(&text);
            give_up::<200>();
        }
        "calm-large" => {
            survive(&text);
            give_up::<4000>();
        }
        _ => drop(black_box(shop::check_out(&way, &text))),
    }
}
