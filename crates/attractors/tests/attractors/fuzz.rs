//! Damaged model files and tables give an error with a place, or a model that can be searched.

use kernsmith_attractors::{
    Condition, Drug, Error, Method, Model, ReadOptions, Score, Screen, ScreenOptions, Search,
};
use kernsmith_runtime::Device;
use testkit::fuzz;

use crate::dialects::{AEON, BOOLEANNET, GINML, MABOSS};
use crate::sbml::{document, math, transition};

fn reads(device: &Device, file: &[u8]) -> bool {
    let model = match ReadOptions::new().parse_named("mutant", file) {
        Ok(model) => model,
        Err(Error::Syntax(mistake)) => {
            let lines = 1 + file.iter().filter(|byte| b"\r\n".contains(byte)).count();
            assert!((1..=lines).contains(&mistake.line()) && mistake.to_string().contains("mutant:"));
            return false;
        }
        // The damage has made it look like a file of another kind.
        Err(Error::Read { .. }) => return false,
        Err(other) => panic!("{other}"),
    };
    if model.states() <= 1024u32.into() {
        let [reduced, plain] = [true, false].map(|reduce| {
            let search = Search::new(&model).device(device).method(Method::Table).reduce(reduce);
            let mut json = Vec::new();
            search.run().unwrap().write_json(&mut json).unwrap();
            String::from_utf8(json).unwrap()
        });
        assert_eq!(reduced, plain);
    }
    true
}

#[test]
fn mutated_rules() {
    let samples = [
        "levels: 3\nstepwise: a, b\na = min(b, 2) + not(c)^2 # why\nb = -(a * c - 1)\nc = max(a, b, input)\n",
        "NUMBER OF VARIABLES: 2\r\nNUMBER OF STATES: 5\r\nf1 = x1*x2^3 + 4\r\nf2 = (x1 + 1)^2\r\n",
    ];
    let device = Device::cpu().unwrap();
    fuzz(&samples, 2000, |file| reads(&device, file));
}

#[test]
fn mutated_boolnet() {
    let samples = [
        "targets, factors\np53, !Mdm2 & (Damage | 0)\nMdm2, p53 & !(v.1 | false) # why\nv.1, 1\n",
        "\"targets\";\"factors\";\n\"a\";\"!b | é\";\nb;a & TRUE;\n",
        "targets, factors, probabilities\nIL-2, maj(a, !b, sumis(a, b/c, 1)), 1\na, all(a, sumlt(b, 0, 2)), 1\n",
    ];
    let device = Device::cpu().unwrap();
    fuzz(&samples, 2000, |file| reads(&device, file));
}

#[test]
fn mutated_files_of_other_programs() {
    let device = Device::cpu().unwrap();
    let rates = "node a { speed = -log(a, 2) * exp(1.5) <= 2 ? $k : a ? 1 : 0; }";
    for samples in
        [&[BOOLEANNET, "A = B AND NOT ( IL-2 OR A )\nB = 1\n"][..], &[AEON], &[MABOSS, rates], &[GINML]]
    {
        fuzz(samples, 2000, |file| reads(&device, file));
    }
}

#[test]
fn mutated_sbml() {
    let species = [
        "q:id='a' q:maxLevel='3' q:name='A &amp; é'",
        "q:id='b' q:initialLevel='1' q:constant='false'",
        "q:id='y' q:maxLevel='2'",
    ];
    let conditions = ["(and (geq a theta) (not (eq b 1)))", "(implies (lt a y 3) (xor b (neq 0 y) true))"];
    let [first, second] = conditions.map(math);
    let transitions = transition("y", 0, &[(2, &first), (1, &second)]) + &transition("b", 1, &[(0, &second)]);
    let sample = format!("<?xml version='1.0'?><!-- é -->\n{}", document(&species, &transitions));
    let device = Device::cpu().unwrap();
    fuzz(&[&sample], 3000, |file| reads(&device, file));
}

#[test]
fn mutated_conditions() {
    let samples = [
        "condition,a,b,notes\n\"wild, type\",,NA,\"say \"\"é\"\"\"\nknock-out,0,1.0,\n",
        "Title\r\n;a;b\r\n1;off;*\r\n2;2;0\r\n",
        "a\tb\n1\t2\n",
    ];
    let (model, file) = (Model::parse("a = b\nb = a").unwrap(), tempfile::NamedTempFile::new().unwrap());
    fuzz(&samples, 1000, |table| {
        std::fs::write(&file, table).unwrap();
        let conditions = Condition::read_all(&model, &file);
        conditions.iter().flatten().for_each(|condition| drop(condition.apply(&model).unwrap()));
        conditions.is_ok()
    });
}

#[test]
fn mutated_drugs_and_scores() {
    let model = Model::parse("IL-2, !b\nb, IL-2 & c").unwrap();
    let plans = |options: ScreenOptions| Screen::new(&model, options.pairs(true)).is_ok();
    let tables =
        ["drug,target,level,notes\nx,\"b,c\",,é\nx,IL-2,1\ny,c;b,0\n", "drug;b;c\r\nx;0;\r\ny;on;1\r\n"];
    fuzz(&tables, 300, |table| {
        Drug::parse_all(&model, &String::from_utf8_lossy(table))
            .is_ok_and(|it| plans(ScreenOptions::new().drugs(it)))
    });
    fuzz(&["IL-2 - 0.5 * b + c*2e-1", "\u{2212}2 b-IL-2"], 2000, |sum| {
        Score::parse(&model, &String::from_utf8_lossy(sum))
            .is_ok_and(|it| plans(ScreenOptions::new().score(it)))
    });
}
