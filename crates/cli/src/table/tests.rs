//! Tables as instruments and programs write them.

use clap::Parser;

use super::{Format, Positions, Samples, read};

#[derive(Parser)]
struct Flags {
    #[arg(long)]
    x: Option<String>,
    #[arg(long)]
    y: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// An underscore in `flags` stands for a space.
fn samples(table: impl AsRef<[u8]>, flags: &str) -> Result<Samples, String> {
    let words = ["integrate"].into_iter().chain(flags.split_whitespace()).map(|word| word.replace('_', " "));
    let Flags { x, y, format } = Flags::parse_from(words);
    read(table.as_ref(), &format, y.as_deref(), x.as_deref()).map_err(|cause| format!("{cause:#}"))
}

fn columns(table: &str, flags: &str) -> (Vec<f64>, Vec<f64>) {
    let samples = samples(table, flags).unwrap_or_else(|cause| panic!("{table:?}: {cause}"));
    let x = match samples.x {
        Some(Positions::Whole(x)) => x.into_iter().map(|it| it as f64).collect(),
        Some(Positions::Real(x)) => x,
        None => Vec::new(),
    };
    (x, samples.y)
}

const UNTIDY: [&str; 18] = [
    "Run 7,\nt,v\n0,1.5\n2,-4\n",
    "2031-04-05\nModel,X1\nRate,100\nRange,1,2,3\n\nt,v\n0,1.5\n2,-4\n",
    "# a \"quote,\"\"\n#\nt,v\n0,1.5 # warm\n# 1,9\n#1,9\n\n,\n2,-4\n",
    "# t,v\n0,1.5\n2,-4\n",
    "# made by hand\n# t v\n0 1.5\n2 -4 # cold\n",
    "t,v\n(ms),(1/s)\n\n0,1.5\n2,-4\n",
    "Bench 3, second try\nt;v\ns;V\n0;1.5\n2;-4\n",
    "Title of the run\n   t      v\n  [s]    [V]\n   0    1.5\n   2     -4\n",
    "t v\n0 1.5\n2 -4",
    "The second run today\nt v\n0.0D+00 1.5D+00\n2.0D+00 -4.0D+00\n",
    "# v t\n# t v\n0 1.5\n2 -4\n",
    "  t    v\n  0  1.5\n  2   -4\n",
    "t|v\n0|1.5\n2|-4",
    "t,v,Start,Increment,\nSequence,Volt,0,2e-6\n0,1.5,\n2,-4,\n",
    "Logger\t\nSamples\t2\t\nDate\t2031/04/05\n***End***\t\nt\tv\tComment\n0\t1.5\n2\t-4\n",
    "Maker,7,Waveform\nSegments,1,Size,2\nSegment,Time,Since\n#1,05-Apr-2031 10:00:00,0\nt,v\n0,1.5\n2,-4\n",
    "t,v\r\r\n0,1.5\r\r\n2,−4\r\r\n",
    "# Forces\n# t    \tv   \tw\n0     \t1.5\t7\n2     \t-4\t7\n",
];

#[test]
fn untidy_tables_read_like_clean_ones() {
    let clean = (vec![0.0, 2.0], vec![1.5, -4.0]);
    for table in UNTIDY {
        for flags in ["--x t --y v", "--x 1 --y 2"] {
            assert_eq!(columns(table, flags), clean, "{table:?} {flags}");
        }
        assert_eq!(columns(table, "--y 2").1, clean.1, "{table:?}");
    }
    for (table, flags) in [
        ("x-axis,1,2\nsecond,Volt,Volt\n0,1.5,7\n2,-4,7\n", "--x x-axis --y #2"),
        ("Time (s)   Channel 1 (V)\n0   1.5\n2   -4\n", "--x Time_(s) --y Channel_1_(V)"),
        ("t,V,U\ns,mV,V\n0,1.5,7\n2,-4,7\n", "--x t --y V"),
        ("Length,2,,0,1.5,\nSource,CH1,,2,-4,\n,,,,,\n", "--x 4 --y 5 --header no"),
        ("run,t,v\n#1,0,1.5\n#2,2,-4\n", "--x t --y v"),
        ("t,v\n\"0,0\",\"1,5\"\n\"2,0\",-4\n", "--x t --y v --decimal-comma"),
        ("@ title \"Energy\"\n@ s0 legend \"P\"\n0 1.5\n2 -4\n", "--x 1 --y 2"),
        ("The second run today\n0 1.5\n2 -4\n", "--x 1 --y 2"),
        ("   t    v\n0  0  1.5\n1  2   -4\n", "--x t --y v"),
        ("\"t\" \"v\"\n\"1\" 0 1.5\n\"2\" 2 -4\n", "--x t --y v"),
        ("#0,#7\n0,1.5\n2,-4\n", "--x #0 --y #7"),
        ("Rate,100\n0,1.5\n2,-4\n", "--x 1 --y 2 --skip-rows 1"),
    ] {
        assert_eq!(columns(table, flags), clean, "{table:?} {flags}");
    }
}

#[test]
fn times_become_seconds_since_the_first() {
    for (first, second, flags, seconds) in [
        ("2032-02-28 23:00:00", "2032-03-01T01:00:00.25", "", 93_600.25),
        ("2031-03-30T01:30:00+01:00", "2031-03-30T03:30:00+02:00", "", 3_600.0),
        ("2031-01-01T00:00:00Z", "2031-01-01 00:00:00.000000001 UTC", "", 1e-9),
        ("23:59:30", "0:00:15", "", 45.0),
        ("11:50 AM", "12:10 PM", "", 1_200.0),
        ("23:00:00", "49:00:00", "", 93_600.0),
        ("18:00", "08:00", "--step-back next-day", 50_400.0),
        ("18:00", "08:00", "--step-back same-day", -36_000.0),
        ("01:30", "02:00", "--date-format %M:%S", 30.0),
        ("00:59.5", "01:01.0", "", 1.5),
        ("0 days 23:00:00", "2 days 01:00:00.5", "", 93_600.5),
        ("12/04/2031 10:00", "13/04/2031 10:00", "", 86_400.0),
        ("01/02/31", "01/03/31", "--date-format %m/%d/%y", 86_400.0),
        ("31.12.2031", "1.1.2032", "", 86_400.0),
        ("30-Sep-31", "2-Oct-31", "", 172_800.0),
    ] {
        let table = format!("t,v\n{first},1\n{second},2\n");
        assert_eq!(columns(&table, &format!("--x t --y v {flags}")).0, [0.0, seconds], "{table}");
    }
    for table in
        ["d,t,v\n2031-04-05,10:00,1\n2031-04-07,10:00,2", "t v\n2031-04-05 10:00 1\n2031-04-07 10:00 2"]
    {
        assert_eq!(columns(table, "--x t --y v").0, [0.0, 172_800.0], "{table}");
    }
}

#[test]
fn gaps_are_bridged_on_request() {
    let gappy = "t,v\n-1,\n0,1\n1,NaN\n,9\n4,5\n5,\n";
    assert_eq!(columns(gappy, "--x t --y v --bridge-gaps"), (vec![0.0, 1.0, 4.0], vec![1.0, 2.0, 5.0]));
    assert_eq!(columns("v\n1\n\n5\n", "--bridge-gaps").1, [1.0, 3.0, 5.0]);
    assert_eq!(columns("v\n1\n\n5\n", "--skip-blank-rows").1, [1.0, 5.0]);
}

#[test]
fn doubts_name_the_flag_that_settles_them() {
    for (table, flags, expected) in [
        ("t,v\n0,\n1,2\n", "--x 1 --y 2", "--bridge-gaps"),
        ("k,v\na,\nb,2\n", "--y v", "--bridge-gaps"),
        ("t,v\ns,V\n0,oops\n1,2\n", "--y 2", "row 3, column `V`: `oops`"),
        ("a,1\nb,oops\nc,2\n", "--y 2", "`oops`"),
        ("Run\nRate,100\n0,1\n1,2\n", "--y 2", "--skip-rows 2"),
        ("Run\n0;1,5\n1;2,5\n", "--y 2", "--decimal-comma"),
        ("x-axis,1\nsecond,Volt\n0,1\n", "--y 1", "write '#2' or '#1'"),
        ("0 1\n1 2\n\n0 5\n1 6\n", "--x 1 --y 2", "--skip-blank-rows"),
        ("t a b\n0 1 2\n1   3\n", "--y a", "row 3 has 2 cell(s)"),
        ("t,v\n01/02/2031,1\n01/03/2031,2\n", "--x t --y v", "--date-format '%d/%m/%Y'"),
        ("t,v\n59:58,1\n59:59,2\n", "--x t --y v", "--date-format"),
        ("#a,#1\n0,1\n1,2\n", "--y #1", "is the name of one column"),
        ("t,v\n10:00:00,1\n09:00:00,2\n", "--x t --y v", "--step-back"),
        ("t,v\n2031-01-01T00:00Z,1\n2031-01-01T01:00,2\n", "--x t --y v", "UTC offset"),
        ("t,v\n2031-02-28,1\n2031-02-30,2\n", "--x t --y v", "row 3"),
    ] {
        let message = samples(table, flags).err().unwrap_or_default();
        assert!(message.contains(expected), "{table:?}: {message}");
    }
}

#[test]
fn rows_that_might_be_samples_are_not_left_out_in_silence() {
    for (table, flags, note) in
        [("id,v\n1,1\n#2,2\n3,5\n", "--y v", "row 3"), ("OVLD\nOVLD\n1\n3\n", "", "`OVLD`")]
    {
        assert!(samples(table, flags).is_ok_and(|it| it.notes.concat().contains(note)), "{table:?}");
    }
}

#[test]
fn rows_past_the_head_are_read_and_an_endless_line_is_refused() {
    let table: String = (0..5000).map(|row| format!("{row},1\r\n")).collect();
    assert_eq!(columns(&table, "--x 1 --y 2").0, (0..5000).map(f64::from).collect::<Vec<_>>());
    let endless = read(std::io::repeat(b'1'), &Format::default(), None, None);
    assert!(endless.is_err_and(|cause| cause.to_string().contains("16 MiB")));
}

#[test]
fn damaged_tables_never_panic() {
    let timed = ["t,v\n2031-04-05 10:00:00,1\n2031-04-05T11:00,2\n", "t v\n23:00:00 1\n01:00:00.5 2\n"];
    testkit::fuzz(&[&UNTIDY[..], &timed].concat(), 600, |table| {
        let others = ["--x 1 --y 2 --bridge-gaps", "--header yes --y 2", "--decimal-comma", "--x 2 --y v"];
        others.iter().for_each(|flags| drop(samples(table, flags)));
        samples(table, "--x t --y v").is_ok()
    });
}
