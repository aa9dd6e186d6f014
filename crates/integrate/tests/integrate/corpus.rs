//! SciPy's answers, from the corpus.

use kernsmith_array::{Array, DynArray};
use kernsmith_integrate::{self as integrate, Even, Options};
use kernsmith_runtime::{Complex, Device, Result};
use serde_json::Value;

use crate::{assert_close, devices, numbers};

fn flat(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(flat).collect(),
        Value::String(word) => vec![word.parse().unwrap()],
        number => vec![number.as_f64().unwrap()],
    }
}

fn extents(shape: &Value) -> Vec<usize> {
    flat(shape).into_iter().map(|extent| extent as usize).collect()
}

fn array(device: &Device, dtype: &str, shape: &Value, values: &Value) -> Result<DynArray> {
    let values = flat(values);
    match dtype {
        "float64" => Array::from_slice(device, &values)?.into_dyn(),
        "float32" => {
            Array::from_slice(device, &Vec::from_iter(values.iter().map(|&it| it as f32)))?.into_dyn()
        }
        "int32" => Array::from_slice(device, &Vec::from_iter(values.iter().map(|&it| it as i32)))?.into_dyn(),
        _ => Array::from_slice(device, &Vec::from_iter(values.chunks(2).map(|z| Complex::new(z[0], z[1]))))?
            .into_dyn(),
    }
    .reshape(extents(shape))
}

fn run(device: &Device, case: &Value, even: Even) -> Result<DynArray> {
    let y = array(device, case["dtype"].as_str().unwrap(), &case["shape"], &case["y"])?;
    let x = case.get("x").map(|x| array(device, "float64", &case["x_shape"], x)).transpose()?;
    let dx = case["dx"].as_f64().unwrap_or(1.0);
    let mut options = Options::new().dx(dx).axis(case["axis"].as_i64().unwrap_or(-1) as isize).even(even);
    if let Some(x) = &x {
        options = options.x(x);
    }
    if let Some(initial) = case["initial"].as_f64() {
        options = options.initial(initial);
    }
    match case["fn"].as_str().unwrap() {
        "trapezoid" => integrate::trapezoid(&y, &options),
        "simpson" => integrate::simpson(&y, &options),
        "romb" => integrate::romb(&y, &options),
        "cumulative_trapezoid" => integrate::cumulative_trapezoid(&y, &options),
        "cumulative_simpson" => integrate::cumulative_simpson(&y, &options),
        "trapz2d" => integrate::trapezoid_2d(&y, dx, case["dy"].as_f64().unwrap()),
        other => panic!("the corpus has an unknown function, {other}"),
    }
}

#[test]
fn every_case_has_the_answer_of_scipy() -> Result<()> {
    let Some(path) = testkit::corpus("integrals/expected.json") else { return Ok(()) };
    let text = std::fs::read(path).unwrap();
    let cases: Vec<Value> = serde_json::from_slice(&text).unwrap();
    assert!(!cases.is_empty());
    for (device, case) in devices().iter().flat_map(|device| cases.iter().map(move |case| (device, case))) {
        let (id, want, outcome) =
            (case["id"].as_str().unwrap(), &case["want"], run(device, case, Even::default()));
        if want["refuse"] == true {
            assert!(outcome.unwrap_err().to_string().starts_with("cannot integrate"), "{id}");
            continue;
        }
        let (result, tolerance) = (outcome?, if case["dtype"] == "float32" { 1e-6 } else { 1e-13 });
        assert_eq!(result.shape(), extents(&want["shape"]), "{id}");
        assert_close(&numbers(&result), &flat(&want["value"]), tolerance, id);
        for (even, value) in case["want_by_even"].as_object().into_iter().flatten() {
            assert_close(
                &numbers(&run(device, case, even.parse()?)?),
                &flat(value),
                tolerance,
                &format!("{id} {even}"),
            );
        }
    }
    Ok(())
}
