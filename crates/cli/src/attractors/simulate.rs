//! `kernsmith simulate`: the path from one state to its attractor.

use std::io::{self, Write};

use anyhow::{Context, Result};
use kernsmith::attractors::{Report, Simulation, Trajectory};

use super::listing::{kind, write_model};
use super::states::write_states;
use super::{model, report};
use crate::figures::counted;
use crate::interrupt::interruptible;
use crate::options::{Options, parse_limit};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Args,

    /// A level for each variable (0,2,1 or 021), or NAME=LEVEL,... with the others at 0 or at *=LEVEL
    #[arg(long, value_name = "STATE")]
    from: String,

    #[arg(long, value_name = "N", value_parser = parse_limit::<usize>, help = format!(
        "Stop after this many steps if no state has come back [default: {}]", Simulation::DEFAULT_STEPS
    ))]
    steps: Option<usize>,

    #[command(flatten)]
    report: report::Args,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let model = args.model.read()?;
    let start = model.parse_state(&args.from).with_context(|| format!("--from {}", args.from))?;
    args.report.check(&model, &[&args.model.model])?;
    let simulation = Simulation::new(&model, start).steps(args.steps.unwrap_or(Simulation::DEFAULT_STEPS));
    let trajectory = interruptible(|cancel| simulation.cancel_token(cancel).run())??;
    output::print_with(|out| match options.json {
        true => trajectory.write_json(&mut *out).and_then(|()| writeln!(out)),
        false => write_listing(out, &trajectory),
    })?;
    if trajectory.period().is_none() && args.steps.is_none() {
        output::note("warning: the walk was stopped before any state came back; `--steps` sets its length");
    }
    args.report.write(&model, Report::of_trajectory(&trajectory))
}

fn write_listing(out: &mut dyn Write, trajectory: &Trajectory) -> io::Result<()> {
    let variables = trajectory.variables();
    let states = trajectory.states().map(<[u8]>::to_vec);
    write_model(out, variables, None, Some("synchronous"))?;
    let Some((transient, period)) = trajectory.transient().zip(trajectory.period()) else {
        writeln!(out, "\nPath: no state came back in {}", counted(states.len() - 1, "step"))?;
        return write_states(out, variables, states, 0);
    };
    match transient {
        0 => writeln!(out, "\nPath: the start is on the attractor")?,
        _ => {
            writeln!(out, "\nPath: {} to the attractor", counted(transient, "step"))?;
            write_states(out, variables, states.clone().take(transient + 1), 0)?;
        }
    }
    writeln!(out, "\nAttractor: {}", kind(period))?;
    write_states(out, variables, states.skip(transient), transient)
}
