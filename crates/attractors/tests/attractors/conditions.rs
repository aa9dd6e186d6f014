//! Tables of conditions: as people save them, and with mistakes.

use kernsmith_attractors::{Condition, Error, Model};

fn read(text: &str) -> Result<Vec<Condition>, Error> {
    let mut model = Model::parse("levels: 2\ngrowth = EGF * not(TNF) * O2").unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Condition::read_all(model.fix("O2", 1).unwrap(), &file)
}

#[test]
fn tables_as_people_save_them_read_like_a_clean_one() {
    let expected =
        [Condition::new("rich, warm").fix("EGF", 1).fix("TNF", 0), Condition::new("poor").fix("EGF", 0)];
    let spellings = [
        "condition,EGF,TNF\n\"rich, warm\",1,0\npoor,0,\n",
        "\u{feff}Name;EGF;TNF;;\r\nrich, warm;1;0;;\r\n;;;;\r\npoor;0;;;",
        "medium\tEGF\tTNF\nrich, warm\t1\t0\n\npoor\t0\t*\n",
        "\"\",\"EGF\",\"TNF\"\n\"rich, warm\",TRUE,FALSE\n\"poor\",FALSE,NA\n",
        ",condition,EGF,TNF\n0,\"rich, warm\",1,0.0\n1,poor,0,\n",
        "Media,,\n# from the notebook, page 2\n\nEGF, TNF, condition\n 1 , 0 ,\"rich, warm\"\n0,,poor\n",
        "name,EGF,TNF,Notes\n\"rich, warm\",1e0,0,as before\npoor,0,\n",
        "Plate,7\nBy,someone\ncondition,EGF,TNF\n,(level),(level)\n\"rich, warm\",1,0\n# EGF,\"off\npoor,0,\n",
        "# name EGF TNF\n\"rich, warm\"   1   0\npoor           0   *\n",
        "# EGF,TNF,name\n1,0,\"rich, warm\"\n#1,1,dropped\n0,,poor\n",
        "sep=;\n;medium;EGF;TNF\n;rich, warm;on;off\n;poor;off;\n",
    ];
    for text in spellings {
        assert_eq!(read(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_condition_without_a_name_is_called_by_its_levels() {
    let conditions = read("EGF,TNF\n1,0\n,1\n*,*\n").unwrap();
    assert_eq!(
        conditions.iter().map(Condition::name).collect::<Vec<_>>(),
        ["EGF=1 TNF=0", "TNF=1", "all free"]
    );
}

#[test]
fn mistakes_are_named_with_their_place() {
    let cases = [
        ("", 1, 1, "the file is empty"),
        ("EGF,TNF\n", 1, 8, "no conditions"),
        ("EGFF,TNF\n1,0", 1, 1, "did you mean `EGF`?"),
        ("name,EGF,tnf\na,1,0", 1, 10, "did you mean `TNF`?"),
        ("EGFF,TNF\n1,0\nlow,1", 1, 1, "did you mean `EGF`?"),
        ("egf,TNF\nhigh,0\nlow,1", 1, 1, "did you mean `EGF`?"),
        ("EFG,TNF\nhigh,0\nlow,1", 1, 1, "did you mean `EGF`?"),
        ("insulin,TNF\nYes,0\nNo,1", 1, 1, "no variable `insulin`"),
        ("1,0\n0,1", 1, 1, "no variable `1`"),
        ("name\nrich", 1, 1, "names no variable"),
        ("EGF,EGF\n1,0", 1, 5, "a second column"),
        ("EGF,TNF\n1,1\n\n1,2", 4, 3, "level 2 is out of range"),
        ("EGF,TNF\n1,0.5", 2, 3, "expected a level"),
        ("EGF,TNF\n1", 2, 1, "this row has 1"),
        ("EGF,TNF\n1,0,1", 2, 5, "without a heading"),
        ("name,EGF\né,1\né,0", 3, 1, "a second condition"),
        ("EGF,O2\n1,1\n1,0", 3, 3, "fixed at 1"),
    ];
    for (text, line, column, message) in cases {
        let Err(Error::Syntax(error)) = read(text) else { panic!("no syntax error for {text}") };
        assert!(
            error.cause().contains(message) && (error.line(), error.column()) == (line, column),
            "{error}"
        );
    }
}

#[test]
fn a_heading_that_only_ends_a_variable_heads_names() {
    let model = Model::parse("v_death_cell, v_EGF").unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "cell,v_EGF\n-,0\ntreated,1").unwrap();
    let expected = [Condition::new("-").fix("v_EGF", 0), Condition::new("treated").fix("v_EGF", 1)];
    assert_eq!(Condition::read_all(&model, &file).unwrap(), expected);
    std::fs::write(&file, "egf,v_death_cell\nlow,0\nhigh,1").unwrap();
    assert!(Condition::read_all(&model, &file).unwrap_err().to_string().contains("did you mean `v_EGF`?"));
}
