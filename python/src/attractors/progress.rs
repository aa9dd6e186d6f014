//! What the progress of a search or an analysis says.

use kernsmith::attractors::Stage;

use crate::long_call::CallStatus;

/// A longer count would not fit on the line.
const MOST_DIGITS: usize = 21;

/// What to tell how the work under so many `conditions` is going.
pub fn follow(call: &CallStatus, conditions: usize) -> impl FnMut(usize, Stage) + Send {
    move |finished, stage| {
        // An analysis cannot tell how much of its work is left, so it counts conditions.
        let of_conditions =
            |status| (finished as u64, if conditions > 1 { conditions as u64 } else { 0 }, status);
        let (done, total, mut status) = match stage {
            Stage::Search(now) => {
                let (method, done, total) = (now.method(), now.done(), now.total());
                let status = match now.states_per_second() {
                    Some(rate) => format!("{method} at {rate:.2e} states/s"),
                    None if total > 1 => format!("{method}: {done} of the model's {total} pieces solved"),
                    None => method.to_string(),
                };
                (done, total, status)
            }
            Stage::Analysis(_, None) => of_conditions("searching".to_owned()),
            Stage::Analysis(_, Some(found)) => of_conditions(match found.to_string() {
                digits if digits.len() > MOST_DIGITS => {
                    format!("listing, at least 1e{} found", digits.len() - 1)
                }
                digits => format!("listing, {digits} found"),
            }),
            Stage::CheckingCycles(_) => of_conditions("checking cycles".to_owned()),
        };
        if conditions > 1 {
            status = format!("condition {} of {conditions}, {status}", finished + 1);
        }
        let has_rate = matches!(stage, Stage::Search(now) if now.states_per_second().is_some());
        call.report_steps(done, total, status, has_rate);
    }
}
