//! Figures and pages: what they draw, and that names stay text.

use kernsmith_attractors::{
    Analysis, Condition, Drug, Figure, Model, Readout, Report, Score, Screen, ScreenOptions, Search,
    Simulation, Survey,
};
use roxmltree::Document;

use crate::sbml::document;

const HOSTILE: &str = "=1+1</text></svg><script>alert(\"x\")</script>&amp;";

/// The texts of a figure, which must be well-formed.
fn texts(figure: &Figure) -> Vec<String> {
    let document = Document::parse(figure.svg()).unwrap();
    assert!(!figure.svg().contains("NaN") && !document.descendants().any(|node| node.has_tag_name("script")));
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .map(|node| node.text().unwrap_or_default().to_owned())
        .collect()
}

fn figure(figures: &[Figure], name: &str) -> Figure {
    figures.iter().find(|figure| figure.name() == name).unwrap().clone()
}

#[test]
fn names_stay_text_in_every_figure_page_and_table() {
    let escaped = HOSTILE.replace('&', "&amp;").replace('<', "&lt;");
    let model =
        Model::parse(&document(&[&format!("q:id='a' q:name='{escaped}'"), "q:id='b'", "q:id='c'"], ""))
            .unwrap();
    let (conditions, readout) =
        ([Condition::new(HOSTILE).fix("c", 1)], Readout::new(&model, [HOSTILE]).unwrap());
    let survey =
        Survey::run(&model, &conditions, Some(readout.clone()), |model| Search::new(model).run()).unwrap();
    let listings = [Analysis::new(&model).readout(&readout).condition(&conditions[0]).attractors().unwrap()];
    let options = ScreenOptions::new().readout(readout).conditions(conditions).pairs(true);
    let drugs = [Drug::new(HOSTILE).target("a", 0), Drug::new("other").target("b", 0)];
    let scored = options.clone().drugs(drugs).score(Score::new(&model, [(HOSTILE, 1.0)]).unwrap());
    let scored = Screen::new(&model, scored).unwrap().run(|search| search, |_| {}).unwrap();
    let screen = Screen::new(&model, options).unwrap();
    let allowed = screen.run_asynchronous(1, |analysis| analysis, |_| {}).unwrap();
    let screen = screen.run(|search| search, |_| {}).unwrap();
    let trajectory = Simulation::new(&model, [1, 0, 1]).run().unwrap();
    for report in [
        Report::of_survey(&survey),
        Report::of_screen(&screen),
        Report::of_screen(&scored),
        Report::of_trajectory(&trajectory),
        Report::of_listings(&model, &listings).unwrap(),
        Report::of_asynchronous_screen(&allowed),
    ] {
        for figure in report.figures() {
            assert!(texts(&figure).iter().any(|text| text.contains(HOSTILE)), "{}", figure.name());
        }
        let html = report.html();
        assert_eq!(
            (html.matches("<script").count(), html.matches("</svg>").count()),
            (1, report.figures().len())
        );
        assert!(!html.contains("src=") && !html.contains("<link"));
    }
    let mut table = Vec::new();
    screen.write_csv(&mut table).unwrap();
    let rows: Vec<_> = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(&table[..])
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert_eq!([&rows[0][2], &rows[1][0]], [&format!("'{HOSTILE}"); 2]);
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with('=')));
}

#[test]
fn a_heat_map_draws_the_chosen_variables_in_their_order() {
    let model = Model::parse("levels: 4\na = a + 1\nb = 3\nc = a").unwrap();
    let landscape = Search::new(&model).run().unwrap();
    let figures = Report::of_landscape(&model, &landscape).unwrap().variables(["c", "a"]).unwrap().figures();
    let drawn = texts(&figure(&figures, "attractor-1")).join("|");
    // Each row is its step, then the two levels.
    assert!(drawn.ends_with("|c|a|step|1: cycle of 4, 100%|1|3|0|2|0|1|3|1|2|4|2|3"), "{drawn}");
    let wiring = figure(&figures, "wiring");
    let edges: Vec<_> = wiring.svg().split("data-ends=\"").skip(1).map(|rest| &rest[..3]).collect();
    assert_eq!(edges, ["1 0", "1 1"]);
    assert!(Report::of_landscape(&Model::parse("a, a").unwrap(), &landscape).is_err());
}

#[test]
fn a_hundred_variables_and_a_thousand_attractors_all_fit_on_a_page() {
    let rules: String =
        (10..100).map(|index| format!("g{index}, g{} & !g{}\n", index % 10, index / 2)).collect();
    let model = Model::parse(&rules).unwrap();
    let landscape = Search::new(&model).run().unwrap();
    let report = Report::of_landscape(&model, &landscape).unwrap();
    let figures = report.figures();
    let labelled = figures.iter().flat_map(texts).filter(|text| text.contains(": fixed point, ")).count();
    assert_eq!((labelled, report.separate_figures().len()), (1024, 1026));
    assert!(texts(&figure(&figures, "basins")).contains(&"1000 more attractors".to_owned()));
    assert!(report.html().len() < 3 << 20);

    let wiring = figure(&figures, "wiring");
    let document = Document::parse(wiring.svg()).unwrap();
    let nodes = document.descendants().filter(|node| node.has_attribute("data-node"));
    let boxes = nodes.map(|node| {
        ["x", "y", "width", "height"]
            .map(|side| node.first_element_child().unwrap().attribute(side).unwrap().parse::<f64>().unwrap())
    });
    let boxes: Vec<_> = boxes.collect();
    let overlap = |a: &[f64; 4], b: &[f64; 4]| {
        (0..2).all(|axis| a[axis] < b[axis] + b[axis + 2] && b[axis] < a[axis] + a[axis + 2])
    };
    assert_eq!(boxes.len(), 100);
    assert!(boxes.iter().all(|a| boxes.iter().filter(|b| overlap(a, b)).count() == 1));
}
