//! A chart of curves over time, each with the band of its interval.

use super::canvas::{Canvas, Font};
use super::numbers::brief;
use super::palette::{FAINT, RULE};

const LEFT: f64 = 44.0;
const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 260.0;
const LINE_WIDTH: f64 = 2.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(super) const COLOURS: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2430", "#b8a800"];

pub(super) struct Curve {
    pub(super) label: String,
    pub(super) colour: &'static str,
    /// For each of the chart's times, the value and how far its interval reaches.
    pub(super) points: Vec<(f64, f64)>,
}

/// Round numbers from 0 to `end`, at most seven of them.
pub(super) fn ticks(end: f64) -> impl Iterator<Item = f64> {
    let unit = 10f64.powf((end / 6.0).log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * unit * 6.0 >= end).unwrap_or(10.0) * unit;
    (0..7).map(move |number| f64::from(number) * step).take_while(move |&tick| tick <= end * 1.0001)
}

/// The numbers and the name of an axis of time, under a chart.
pub(super) fn time_axis(canvas: &mut Canvas, (left, width): (f64, f64), foot: f64, end: f64) {
    for tick in ticks(end) {
        let x = left + width * tick / end;
        canvas.stroke(&format!("M{x:.1} {foot}v4"), FAINT);
        canvas.text(x, foot + 12.0, &brief(tick), Font::NOTE.centred());
    }
    canvas.text(left + width / 2.0, foot + 28.0, "Time", Font::NOTE.centred());
}

/// The axes run from 0 to `end` and to `top`.
pub(super) fn draw(canvas: &mut Canvas, times: &[f64], curves: &[Curve], (end, top): (f64, f64)) {
    let head = canvas.bottom() + 14.0;
    let (x, y) = (
        |time: f64| LEFT + WIDTH * time / end,
        |value: f64| head + HEIGHT * (1.0 - value.clamp(0.0, top) / top),
    );
    for tick in ticks(top) {
        canvas.stroke(&format!("M{LEFT} {:.1}h{WIDTH}", y(tick)), if tick == 0.0 { FAINT } else { RULE });
        canvas.text(LEFT - 6.0, y(tick), &brief(tick), Font::NOTE.right());
    }
    time_axis(canvas, (LEFT, WIDTH), head + HEIGHT, end);
    // The first curve lies on top.
    for (place, Curve { label, colour, points }) in curves.iter().enumerate().rev() {
        let edge = |side: f64| {
            let point = move |(&time, &(value, reach)): (&f64, &(f64, f64))| {
                format!("{:.1},{:.1}", x(time), y(value + side * reach))
            };
            times.iter().zip(points).map(point).collect::<Vec<_>>()
        };
        let band: Vec<_> = edge(1.0).into_iter().chain(edge(-1.0).into_iter().rev()).collect();
        let line = edge(0.0);
        // A curve that others would hide is wider, so that it shows on both sides of them.
        let hides = |other: &&Curve| {
            other.points.iter().zip(points).all(|(a, b)| (a.0 - b.0).abs() * HEIGHT < LINE_WIDTH / 2.0 * top)
        };
        let width = LINE_WIDTH + 3.0 * curves[..place].iter().filter(hides).count() as f64;
        canvas.with_tip(label, |canvas| {
            canvas.markup(format!(r#"<polygon points="{}" fill="{colour}" opacity="0.2"/>"#, band.join(" ")));
            // Repeating the first point lets a curve of one window show as a dot.
            canvas.markup(format!(
                r#"<polyline points="{} {}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linecap="round" stroke-linejoin="round"/>"#,
                line[0],
                line.join(" ")
            ));
        });
        let middle = head + 6.0 + 17.0 * place as f64;
        canvas.rect(LEFT + WIDTH + 16.0, middle - 2.0, 16.0, 4.0, colour);
        canvas.text(LEFT + WIDTH + 38.0, middle, label, Font::LABEL);
    }
}
