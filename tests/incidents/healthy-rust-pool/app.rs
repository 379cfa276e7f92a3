// The idle workers share one receiver: one waits for a job, and the others for the lock.
use std::sync::{mpsc, Mutex};
use std::{thread, time::Duration};

fn main() {
    let (jobs, receiver) = mpsc::channel::<u32>();
    let receiver = Mutex::new(receiver);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| loop {
                let job = receiver.lock().unwrap().recv().unwrap();
                println!("job {job}");
            });
        }
        jobs.send(1).unwrap();
        thread::sleep(Duration::from_millis(100));
        println!("up");
    });
}
