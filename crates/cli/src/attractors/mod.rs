//! `kernsmith attractors`: every attractor of a network model, with its exact basin.

mod listing;
mod model;
mod progress;

use anyhow::Result;
use kernsmith::attractors::{Method, Search};

use crate::interrupt::interruptible;
use crate::options::{DeviceChoice, Options};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Args,

    /// How to search; all methods give the same answer
    #[arg(long, value_enum, default_value = "auto")]
    method: MethodName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MethodName {
    /// The one that should be fastest for the model
    Auto,
    /// All successors in memory: up to 2^30 states, transients of any length, no compiler
    Table,
    /// A generated kernel steps every state, in little memory
    Sweep,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let model = args.model.read()?;
    let method = match args.method {
        MethodName::Auto => Method::Auto,
        MethodName::Table => Method::Table,
        MethodName::Sweep => Method::Sweep,
    };
    let mut search = Search::new(&model).method(method).device_options(options.device_options());
    if options.device != DeviceChoice::Auto {
        search = search.device(&options.open_device()?);
    }
    let mut meter = progress::Meter::new();
    let landscape =
        interruptible(|cancel| search.cancel_token(cancel).on_progress(move |now| meter.show(now)).run())??;
    if options.emit_source.is_some() && landscape.method() == Method::Table {
        output::note("warning: the table method generates no source; add `--method sweep` to get some");
    }
    output::print_with(|out| match options.json {
        true => landscape.write_json(&mut *out).and_then(|()| writeln!(out)),
        false => listing::write(out, &landscape),
    })
}
