//! The figures of a stochastic simulation: patterns and variables over time, and where the runs end.

use std::collections::BTreeMap;

use super::bars::{self, Bar};
use super::canvas::{Canvas, Font, shortened};
use super::lines::{self, COLOURS, Curve};
use super::numbers::{counted, percent};
use super::page::Section;
use super::palette::{BLUE, RULE, blend};
use super::sections::MOST_LINES;
use super::{Figure, Scene, heat_map};
use crate::share::Z;
use crate::stochastic::result::{Estimate, TimeCourse, Window};
use crate::study::readout::Behaviour;

/// Past so many points of a curve, or columns of a heat map, neighbouring windows are averaged.
const MOST_POINTS: usize = 500;
const MOST_COLUMNS: usize = 70;

struct Drawing<'a> {
    scene: &'a Scene<'a>,
    course: &'a TimeCourse,
    windows: Vec<Window<'a>>,
}

pub(super) fn sections(scene: &Scene, course: &TimeCourse) -> Vec<Section> {
    let drawing = Drawing { scene, course, windows: course.windows().collect() };
    let over_time = [drawing.patterns()].into_iter().chain(drawing.variables()).collect();
    let mut end =
        Section::new("At the end", [drawing.last()].into_iter().chain(drawing.fixed_points()).collect());
    end.notes
        .push(format!("{} of the runs reached a fixed point.", percent(course.at_fixed_points().fraction())));
    vec![Section::new("Over time", over_time), end]
}

fn with_reach(estimate: Estimate) -> (f64, f64) {
    (estimate.fraction(), Z * estimate.error())
}

impl Drawing<'_> {
    fn canvas(&self, title: &str) -> Canvas {
        let time = if self.course.is_discrete() { "discrete" } else { "continuous" };
        let facts = format!("Stochastic update in {time} time; {} runs; 95% intervals", self.course.runs());
        self.scene.canvas_with(title, &facts, self.course.variables())
    }

    /// The variables that are above level 0.
    fn label(&self, pattern: &[u8]) -> String {
        let on = pattern.iter().zip(self.course.readout().variables()).filter(|(level, _)| **level > 0);
        let names: Vec<_> = on
            .map(
                |(level, it)| {
                    if it.levels > 2 { format!("{}={level}", it.label()) } else { it.label().to_owned() }
                },
            )
            .collect();
        if names.is_empty() { "all at 0".to_owned() } else { shortened(&names.join(", ")) }
    }

    /// The means of a `value` and its reach over neighbouring windows, so that there are no more than `most`.
    fn averaged(&self, most: usize, value: impl Fn(Window) -> (f64, f64)) -> Vec<(f64, f64)> {
        let mean = |windows: &[Window]| {
            let sum = windows.iter().map(|&it| value(it)).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
            (sum.0 / windows.len() as f64, sum.1 / windows.len() as f64)
        };
        self.windows.chunks(self.windows.len().div_ceil(most).max(1)).map(mean).collect()
    }

    fn end(&self) -> f64 {
        self.windows.len() as f64 * self.course.tick()
    }

    fn chart(&self, mut canvas: Canvas, curves: &[Curve], top: f64) -> Canvas {
        let middles = self.averaged(MOST_POINTS, |window| (window.start() + self.course.tick() / 2.0, 0.0));
        let times: Vec<_> = middles.into_iter().map(|(time, _)| time).collect();
        lines::draw(&mut canvas, &times, curves, (self.end(), top));
        canvas
    }

    fn patterns(&self) -> Figure {
        let mut peaks = BTreeMap::<&[u8], f64>::new();
        for (pattern, estimate) in self.windows.iter().flat_map(Window::phenotypes) {
            let peak = peaks.entry(pattern).or_default();
            *peak = peak.max(estimate.fraction());
        }
        let mut patterns: Vec<_> = peaks.keys().copied().collect();
        patterns.sort_by(|a, b| peaks[b].total_cmp(&peaks[a]));
        let curve = |(&pattern, colour): (&&[u8], _)| {
            let share = |window: Window| {
                window.phenotypes().find(|it| it.0 == pattern).map_or((0.0, 0.0), |it| with_reach(it.1))
            };
            Curve { label: self.label(pattern), colour, points: self.averaged(MOST_POINTS, share) }
        };
        let mut curves: Vec<_> = patterns.iter().zip(COLOURS).map(curve).collect();
        if patterns.len() > curves.len() || !self.course.lists_every_pattern() {
            let mut points = self.averaged(MOST_POINTS, |_| (1.0, 0.0));
            for curve in &curves {
                points.iter_mut().zip(&curve.points).for_each(|(rest, point)| rest.0 -= point.0);
            }
            curves.push(Curve { label: "all other patterns".to_owned(), colour: "#b4bcc8", points });
        }
        let mut canvas = self.canvas("Patterns over time");
        canvas.note(
            "The probability of each pattern of the readout, which is named by its variables above level 0.",
        );
        self.chart(canvas, &curves, 1.0).finish("time-course".to_owned())
    }

    /// Curves for a few variables, and a heat map for many.
    fn variables(&self) -> Option<Figure> {
        let watched: Vec<_> = self.course.watched().collect();
        let place =
            |&index: &usize| watched.iter().position(|it| it.name == self.scene.model.variables[index].name);
        let places: Vec<usize> = self.scene.chosen.iter().filter_map(place).collect();
        let top = places.iter().map(|&place| watched[place].levels - 1).max()?.max(1);
        let mean = |place: usize, most| {
            // The sum of the levels' errors bounds that of their mean.
            let reach =
                |window: Window| (1..=top).map(|level| with_reach(window.at_least(place, level)).1).sum();
            self.averaged(most, |window| (window.mean_level(place), reach(window)))
        };
        let names: Vec<_> = places.iter().map(|&place| shortened(watched[place].label())).collect();
        let mut canvas = self.canvas("Variables over time");
        canvas.note(if top > 1 {
            "The mean level of each variable."
        } else {
            "The probability that each variable is on."
        });
        if places.len() <= COLOURS.len() {
            let curve = |((&place, label), colour)| Curve { label, colour, points: mean(place, MOST_POINTS) };
            let curves: Vec<_> = places.iter().zip(names).zip(COLOURS).map(curve).collect();
            return Some(self.chart(canvas, &curves, top.into()).finish("time-course-variables".to_owned()));
        }

        const WIDTH: f64 = 560.0;
        const PITCH: f64 = 13.0;
        if places.len() > MOST_LINES {
            canvas.note(&format!("The first {MOST_LINES} of {} variables are drawn.", places.len()));
        }
        let fill = |level: f64| blend("#e3eaf3", "#17508f", level / f64::from(top));
        let scale = [0.0, 0.25, 0.5, 0.75, 1.0].map(|part| part * f64::from(top));
        canvas.legend(scale.map(|level| (fill(level), level.to_string())));
        let (left, mut y) =
            (Font::LABEL.widest(names.iter().take(MOST_LINES)) + 10.0, canvas.bottom() + 10.0);
        let width = WIDTH * self.windows.len().div_ceil(MOST_COLUMNS) as f64 / self.windows.len() as f64;
        for (&place, name) in places.iter().zip(&names).take(MOST_LINES) {
            canvas.text(left - 6.0, y + PITCH / 2.0, name, Font::LABEL.right());
            for (column, (level, _)) in mean(place, MOST_COLUMNS).into_iter().enumerate() {
                // Cells overlap a little, so that no viewer shows seams.
                let x = column as f64 * width;
                canvas.rect(left + x, y, (width + 1.0).min(WIDTH - x), PITCH - 1.0, &fill(level));
            }
            y += PITCH;
        }
        lines::time_axis(&mut canvas, (left, WIDTH), y, self.end());
        Some(canvas.finish("time-course-variables".to_owned()))
    }

    fn last(&self) -> Figure {
        let bars = self.course.final_phenotypes().map(|(pattern, estimate)| {
            let (fraction, reach) = with_reach(estimate);
            let interval = Some(((fraction - reach).max(0.0), (fraction + reach).min(1.0)));
            Bar { label: self.label(pattern), fraction, interval, colour: BLUE }
        });
        let mut bars = bars::folded(bars, "pattern");
        if !self.course.lists_every_pattern() {
            let fraction = 1.0 - bars.iter().map(|bar| bar.fraction).sum::<f64>();
            bars.push(Bar {
                label: "not listed".to_owned(),
                fraction: fraction.max(0.0),
                interval: None,
                colour: RULE,
            });
        }
        let mut canvas = self.canvas(&format!("Patterns at time {}", self.course.time()));
        let (left, top) =
            (Font::LABEL.widest(bars.iter().map(|bar| &bar.label)) + 10.0, canvas.bottom() + 10.0);
        bars::draw(&mut canvas, &bars, (left, top), "Share of runs");
        canvas.finish("final".to_owned())
    }

    fn fixed_points(&self) -> Option<Figure> {
        let row = |((state, estimate), number): ((&[u8], Estimate), usize)| {
            (
                format!("{number}: ≈ {}", percent(estimate.fraction())),
                state.iter().copied().map(Behaviour::Steady).collect(),
            )
        };
        let rows: Vec<_> = self.course.fixed_points().zip(1..=heat_map::SHEET_ROWS).map(row).collect();
        let all = counted(self.course.fixed_points().len(), "fixed point");
        let title = if rows.len() < self.course.fixed_points().len() {
            format!("The commonest {} of {all}", rows.len())
        } else {
            all
        };
        (!rows.is_empty()).then(|| {
            heat_map::patterns(self.scene, self.canvas(&title), &rows).finish("fixed-points".to_owned())
        })
    }
}
