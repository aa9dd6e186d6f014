//! BoolNet's functions that count their true arguments, written out as `and`, `or` and `not`.

use crate::model::expression::Op;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Count {
    /// Strictly more than half.
    Majority,
    Exactly,
    MoreThan,
    FewerThan,
}

impl Count {
    /// Whether the last argument is the number to compare with.
    pub(super) fn has_bound(self) -> bool {
        self != Self::Majority
    }

    /// The function of `arguments`, unless it takes more operations than there is `room` for.
    pub(super) fn write(self, arguments: &[&[Op]], bound: usize, room: usize) -> Option<Vec<Op>> {
        let (mut logic, above) = (Vec::new(), bound.saturating_add(1));
        let least = match self {
            Self::Majority => arguments.len() / 2 + 1,
            Self::MoreThan => above,
            Self::Exactly | Self::FewerThan => bound,
        };
        at_least(arguments, least, &mut logic, room)?;
        if self == Self::Exactly {
            at_least(arguments, above, &mut logic, room)?;
            logic.extend([Op::Not, Op::Min]);
        }
        logic.extend((self == Self::FewerThan).then_some(Op::Not));
        (logic.len() <= room).then_some(logic)
    }
}

/// Shares `least` between two halves in every way, which is far shorter than listing the subsets.
fn at_least(arguments: &[&[Op]], least: usize, logic: &mut Vec<Op>, room: usize) -> Option<()> {
    match arguments {
        _ if least == 0 || least > arguments.len() => logic.push(Op::Level((least == 0).into())),
        [only] => logic.extend_from_slice(only),
        _ => {
            let (left, right) = arguments.split_at(arguments.len() / 2);
            let fewest = least.saturating_sub(right.len());
            for share in fewest..=least.min(left.len()) {
                for (half, least) in
                    [(left, share), (right, least - share)].into_iter().filter(|part| part.1 > 0)
                {
                    at_least(half, least, logic, room)?;
                }
                logic.extend((share > 0 && share < least).then_some(Op::Min));
                logic.extend((share > fewest).then_some(Op::Max));
            }
        }
    }
    (logic.len() <= room).then_some(())
}
