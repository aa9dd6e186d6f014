//! Reads one model and runs one asynchronous analysis on it, for benches/asynchronous.py.
//!
//! The arguments are the task, the file, the seconds, how many to list, and any NAME=LEVEL. It prints the
//! command's JSON, and then the seconds of reading and searching.

use std::error::Error;
use std::time::{Duration, Instant};

use kernsmith_attractors::{Analysis, Listed, Listing, Model};

fn print<T: Listed>(listing: Listing<T>, started: Instant) -> Result<(), Box<dyn Error>> {
    let seconds = started.elapsed().as_secs_f64();
    listing.write_json(std::io::BufWriter::new(std::io::stdout()))?;
    println!("\n{seconds}");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [task, file, seconds, limit, pins @ ..] = &arguments[..] else { return Ok(()) };
    let started = Instant::now();
    let mut model = Model::read(file)?;
    for (name, level) in pins.iter().filter_map(|pin| pin.split_once('=')) {
        model.fix(name, level.parse()?)?;
    }
    let time_left = Duration::from_secs_f64(seconds.parse()?).saturating_sub(started.elapsed());
    let analysis = Analysis::new(&model).time_limit(time_left).limit(limit.parse()?);
    match task.as_str() {
        "trap-spaces" => print(analysis.minimal_trap_spaces()?, started),
        "fixed-points" => print(analysis.fixed_points()?, started),
        _ => print(analysis.attractors()?, started),
    }
}
