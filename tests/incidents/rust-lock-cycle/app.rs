use std::sync::{Barrier, Mutex};
use std::thread;

static KEYS: Mutex<u32> = Mutex::new(0);
static TOKENS: Mutex<u32> = Mutex::new(0);

fn rotate_keys(both: &Barrier) {
    let keys = KEYS.lock().unwrap();
    both.wait();
    *TOKENS.lock().unwrap() += *keys;
}

fn sign_token(both: &Barrier) {
    let tokens = TOKENS.lock().unwrap();
    both.wait();
    *KEYS.lock().unwrap() += *tokens;
}

fn main() {
    let both = Barrier::new(3);
    thread::scope(|scope| {
        scope.spawn(|| rotate_keys(&both));
        scope.spawn(|| sign_token(&both));
        both.wait();
        println!("up");
    });
}
