//! The wiring diagram: a box for each variable, and a curve for each influence.

use std::collections::HashMap;

use super::canvas::{Canvas, Font};
use super::layout::Grid;
use super::palette::{BLANK, BLUE, FAINT, PURPLE, RUST};
use super::{Figure, Scene};
use crate::network::influence::{Sign, influences};

const BOX_HEIGHT: f64 = 20.0;
const INPUT: &str = "#d5ecd0";
const FIXED: &str = "#fde7b5";
/// How far a curve's control point may lie from the straight line, gentlest first. None is 0, so that two
/// opposite edges do not coincide.
const BENDS: [f64; 9] = [14.0, 30.0, -30.0, 50.0, -50.0, 75.0, -75.0, 110.0, -110.0];

type Point = (f64, f64);

struct Diagram {
    grid: Grid,
    widths: Vec<f64>,
}

/// A quadratic Bézier curve.
#[derive(Clone, Copy)]
struct Curve([Point; 3]);

pub(super) fn draw(scene: &Scene) -> Figure {
    let places: HashMap<usize, usize> = scene.chosen.iter().copied().zip(0..).collect();
    let (edges, signs): (Vec<_>, Vec<_>) = influences(scene.model, scene.chosen)
        .into_iter()
        .filter_map(|one| Some(((*places.get(&one.source)?, places[&one.target]), one.sign)))
        .unzip();
    let labels = scene.labels();
    let widths: Vec<f64> = labels.iter().map(|label| (Font::LABEL.width(label) + 10.0).max(30.0)).collect();
    let grid = Grid::place(labels.len(), &edges, (pitch(&widths), 58.0));
    let diagram = Diagram { grid, widths };

    let mut canvas = Canvas::new("Wiring diagram", &[]);
    if labels.len() < scene.model.variables.len() {
        canvas.note(&format!(
            "{} of {} variables, with the direct influences among them",
            labels.len(),
            scene.model.variables.len()
        ));
    }
    canvas.legend([
        (BLUE, "activates (arrow)"),
        (RUST, "inhibits (bar)"),
        (PURPLE, "does both (dot)"),
        (INPUT, "input"),
        (FIXED, "fixed"),
    ]);

    let curves: Vec<_> = edges.iter().map(|&(source, target)| diagram.route(source, target)).collect();
    let boxes = (0..labels.len()).flat_map(|node| diagram.corners(node));
    let outline: Vec<Point> = curves
        .iter()
        .flat_map(|curve| (0..=8).map(|step| curve.at(f64::from(step) / 8.0)))
        .chain(boxes)
        .collect();
    let least = outline.iter().fold((f64::MAX, f64::MAX), |(x, y), point| (x.min(point.0), y.min(point.1)));
    let shift = ((4.0 - least.0).round(), (canvas.bottom() + 16.0 - least.1).round());
    let moved = |(x, y): Point| (x + shift.0, y + shift.1);
    outline.into_iter().map(moved).for_each(|(x, y)| canvas.reach(x + 4.0, y + 4.0));

    for ((curve, (source, target)), sign) in curves.into_iter().zip(edges).zip(signs) {
        canvas.markup(format!(
            r#"<g data-ends="{source} {target}">{}</g>"#,
            edge(Curve(curve.0.map(moved)), sign)
        ));
    }
    for (node, label) in labels.iter().enumerate() {
        let variable = &scene.model.variables[scene.chosen[node]];
        let fill = if variable.fixed.is_some() {
            FIXED
        } else if variable.keeps_level() {
            INPUT
        } else {
            BLANK
        };
        let ((x, y), width) = (moved(diagram.grid.centre(node)), diagram.widths[node]);
        canvas.markup(format!(
            r#"<g data-node="{node}"><rect x="{:.1}" y="{:.1}" width="{width:.1}" height="{BOX_HEIGHT}" rx="5" fill="{fill}" stroke="{FAINT}"/>"#,
            x - width / 2.0,
            y - BOX_HEIGHT / 2.0
        ));
        canvas.text(x, y, label, Font::LABEL.centred());
        canvas.markup("</g>");
    }
    canvas.finish("wiring".to_owned())
}

/// The least distance between columns at which even the two widest boxes can be neighbours.
fn pitch(widths: &[f64]) -> f64 {
    let mut widths = widths.to_vec();
    widths.sort_by(|a, b| b.total_cmp(a));
    ((widths[0] + widths.get(1).unwrap_or(&0.0)) / 2.0 + 16.0).max(widths[widths.len() / 2] + 44.0).ceil()
}

impl Diagram {
    fn corners(&self, node: usize) -> [Point; 2] {
        let (x, y) = self.grid.centre(node);
        [-0.5, 0.5].map(|side| (x + side * self.widths[node], y + side * BOX_HEIGHT))
    }

    fn touches(&self, node: usize, (x, y): Point) -> bool {
        let [(left, top), (right, bottom)] = self.corners(node);
        (left - 3.0..right + 3.0).contains(&x) && (top - 3.0..bottom + 3.0).contains(&y)
    }

    /// The gentlest curve from box to box that passes behind the fewest others.
    fn route(&self, source: usize, target: usize) -> Curve {
        let (from, to) = (self.grid.centre(source), self.grid.centre(target));
        if source == target {
            let (x, y) = (from.0 + self.widths[source] / 2.0, from.1 - BOX_HEIGHT / 2.0);
            return Curve([(x - 18.0, y), (x - 9.0, y - 32.0), (x - 4.0, y - 2.0)]);
        }
        let length = (to.0 - from.0).hypot(to.1 - from.1);
        let bent = |bend: f64| {
            let aside = bend / length;
            Curve([
                from,
                (
                    (from.0 + to.0) / 2.0 + aside * (to.1 - from.1),
                    (from.1 + to.1) / 2.0 - aside * (to.0 - from.0),
                ),
                to,
            ])
        };
        let steps = (length / 5.0).clamp(20.0, 200.0) as u32;
        let times = || (0..=steps).map(|step| f64::from(step) / f64::from(steps));
        let hidden = |curve: &Curve| {
            let covered = |point: &Point| {
                self.grid
                    .occupant(*point)
                    .is_some_and(|node| node != source && node != target && self.touches(node, *point))
            };
            times().map(|time| curve.at(time)).filter(covered).count()
        };
        let curve = BENDS.map(bent).into_iter().min_by_key(hidden).unwrap_or(bent(0.0));
        let border = |node, mut inside: f64, mut outside: f64| {
            for _ in 0..14 {
                let middle = (inside + outside) / 2.0;
                *if self.touches(node, curve.at(middle)) { &mut inside } else { &mut outside } = middle;
            }
            outside
        };
        let between = times().find(|&time| !self.touches(source, curve.at(time))).unwrap_or(0.5);
        curve.part(border(source, 0.0, between), border(target, 1.0, between))
    }
}

impl Curve {
    fn at(self, time: f64) -> Point {
        self.blossom(time, time)
    }

    fn part(self, start: f64, end: f64) -> Self {
        Self([self.at(start), self.blossom(start, end), self.at(end)])
    }

    fn blossom(self, s: f64, t: f64) -> Point {
        let weights = [(1.0 - s) * (1.0 - t), s * (1.0 - t) + t * (1.0 - s), s * t];
        self.0
            .iter()
            .zip(weights)
            .fold((0.0, 0.0), |(x, y), (point, weight)| (x + weight * point.0, y + weight * point.1))
    }
}

fn edge(Curve([start, control, end]): Curve, sign: Sign) -> String {
    let (colour, head) = match (sign.raises, sign.lowers) {
        (true, false) => (BLUE, "M1 0l-8 3.5v-7z"),
        (false, true) => (RUST, "M0 -5v10h-2v-10z"),
        _ => (PURPLE, "M0 0a3 3 0 1 0 -6 0a3 3 0 1 0 6 0z"),
    };
    let angle = (end.1 - control.1).atan2(end.0 - control.0).to_degrees();
    let [start, control, end] = [start, control, end].map(|(x, y)| format!("{x:.1} {y:.1}"));
    format!(
        r#"<path d="M{start}Q{control} {end}" fill="none" stroke="{colour}" stroke-opacity="0.7"/><path d="{head}" transform="translate({end}) rotate({angle:.0})" fill="{colour}"/>"#
    )
}
