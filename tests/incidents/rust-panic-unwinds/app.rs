fn nearest_depot(depots: &[u32]) -> u32 {
    depots[0]
}

fn main() {
    let depots: Vec<u32> = std::env::args().skip(1).map(|a| a.len() as u32).collect();
    println!("{}", nearest_depot(&depots));
}
