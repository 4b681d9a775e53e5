use super::*;
use crate::load::FloatType;
use crate::model::{Host, Rows, Site};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::sync::Arc;

/// How many cases there are, how many are tolerated, and the labels of those that differ.
#[derive(Debug)]
struct Seen {
    compared: Compared,
    differing: Vec<Label>,
}

impl Seen {
    fn names(&self) -> Vec<&str> {
        self.differing.iter().map(|label| label.text.as_str()).collect()
    }
}

fn compare_as(texts: &[(&[u8], Origin)], tolerance: Option<Tolerance>) -> Seen {
    let directory = tempfile::tempdir().unwrap();
    let side = |(place, &(text, origin)): (usize, &(&[u8], Origin))| {
        let name = place.to_string();
        let lines = directory.path().join(&name);
        std::fs::write(&lines, text).unwrap();
        let site = Site {
            target: name.clone(),
            level: name.clone(),
            isa: name,
            host: Host::Native,
            compiler: None,
            compiler_version: String::new(),
        };
        let first = Output {
            lines,
            origin,
            files: Vec::new(),
            ending: Some(Outcome::text(b"exit 0")),
            notes: Vec::new(),
        };
        (
            Variant { site: Arc::new(site), arm: None, opt: None, detail: None },
            Side::Ran { first, again: None },
        )
    };
    let sides = Vec::from_iter(texts.iter().enumerate().map(side));
    let (mut differing, mut next) = (Vec::new(), 0);
    let mut sink = |cases: Cases| match cases {
        Cases::Agreed(agreed) => {
            assert_eq!((agreed.first, agreed.variants.len()), (next, sides.len()));
            next += agreed.cases;
        }
        Cases::Listed(Table { first, rows: Rows::Labels(labels), panels, .. }) => {
            assert_eq!(*first, next);
            next += labels.len() as u64;
            let columns = &panels[0].columns;
            let differs = |(row, _): &(usize, _)| {
                columns.iter().any(|column| column.cells[*row] != columns[0].cells[*row])
            };
            differing
                .extend(labels.iter().cloned().enumerate().filter(differs).map(|(_, label)| label));
        }
        Cases::Listed(_) => panic!("lines have labels"),
    };
    let compared =
        compare(&Comparison { sides: &sides, claim: None, files: &[], tolerance }, &mut sink)
            .unwrap();
    assert_eq!(next, compared.lines + 1);
    Seen { compared, differing }
}

fn exactly(texts: &[impl AsRef<[u8]>]) -> Seen {
    compare_as(&Vec::from_iter(texts.iter().map(|text| (text.as_ref(), Origin::Spooled))), None)
}

type Style = fn(usize) -> String;

const STYLES: [Style; 4] = [
    |n| format!("v{n}={n}\n"),
    |n| format!("x={n}\n"),
    |n| format!("{n}\n"),
    |n| format!("{}\n", n % 2),
];

#[test]
fn one_missing_extra_or_changed_line_is_one_difference_wherever_it_is() {
    for style in STYLES.into_iter().chain([(|_| "same\n".to_owned()) as Style]) {
        let whole = Vec::from_iter((0..300).map(style));
        for at in [0, 1, 15, 16, 150, 298, 299] {
            let (mut short, mut changed) = (whole.clone(), whole.clone());
            short.remove(at);
            changed[at] = changed[at].replace('\n', "!\n");
            let [whole, short, changed] = [&whole, &short, &changed].map(|lines| lines.concat());
            for texts in
                [[&whole, &short, &whole], [&short, &whole, &whole], [&whole, &whole, &changed]]
            {
                let seen = exactly(&texts);
                assert_eq!(
                    (seen.differing.len(), seen.compared.lines),
                    (1, 300),
                    "{} at {at}",
                    style(7)
                );
            }
        }
    }
}

#[test]
fn a_long_stretch_of_extra_lines_does_not_shift_what_follows() {
    for style in &STYLES[..3] {
        let whole: String = (0..9_000).map(style).collect();
        let short: String = (0..100).chain(5_100..9_000).map(style).collect();
        assert_eq!(exactly(&[&whole, &short]).differing.len(), 5_000);
        assert_eq!(exactly(&[&short, &whole]).differing.len(), 5_000);
    }
}

#[test]
fn a_trace_that_has_drifted_apart_is_still_paired_by_name() {
    let a: String = (0..500).map(|n| format!("s{n}={n}\n")).collect();
    let b: String = (0..500)
        .filter(|&n| n != 300)
        .map(|n| format!("s{n}={}\n", n + usize::from(n >= 100)))
        .collect();
    let seen = exactly(&[a, b]);
    assert_eq!((seen.differing.len(), seen.compared.lines), (400, 500));
    assert_eq!(seen.differing[0].notes[0], "output line 101 is the first that differs");
}

#[test]
fn random_edits_are_never_hidden_and_a_few_are_never_overcounted() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for round in 0..400 {
        let style = STYLES[round % STYLES.len()];
        let original = Vec::from_iter((0..random.random_range(0..60)).map(style));
        let (mut edited, edits) =
            (original.clone(), random.random_range(0..if round < 300 { 5 } else { 60 }));
        for _ in 0..edits {
            let at = random.random_range(0..=edited.len());
            match (random.random_range(0..3), at < edited.len()) {
                (0, true) => drop(edited.remove(at)),
                (1, true) => edited[at] = edited[at].replace('\n', "7\n"),
                _ => edited.insert(at, style(random.random_range(0..60))),
            }
        }
        let seen = exactly(&[original.concat(), edited.concat()]);
        assert_eq!(seen.differing.is_empty(), original == edited, "{original:?} {edited:?}");
        assert!(edits > 4 || seen.differing.len() <= edits, "{original:?} {edited:?}");
        assert!(seen.compared.lines >= original.len().max(edited.len()) as u64);
    }
}

#[test]
fn thousands_of_scattered_differences_are_each_counted() {
    let a: String = (0..30_000).map(|n| format!("x={n}\n")).collect();
    let b: String =
        (0..30_000).map(|n| format!("x={n}{}\n", if n % 10 == 3 { "?" } else { "" })).collect();
    let seen = exactly(&[a, b]);
    assert_eq!((seen.differing.len(), seen.compared.lines), (3_000, 30_000));
}

#[test]
fn a_missing_line_among_many_changed_ones_shifts_none() {
    let a: String = (0..2_000).map(|n| format!("{n}\n")).collect();
    let b: String =
        (0..2_000).filter(|&n| n != 1_000).map(|n| format!("{n}{}\n", ["", "?"][n % 2])).collect();
    assert_eq!(exactly(&[a, b]).differing.len(), 1_001);
}

#[test]
fn every_byte_of_spooled_text_counts() {
    assert_eq!(exactly(&[b"a=\xff\nb=\0\n", b"a=\xfe\nb=\0\n"]).names(), ["a"]);
    assert_eq!(exactly(&["a=1\r\nb=2\n", "a=1\nb=2\n"]).names(), ["a"]);
    assert_eq!(exactly(&["a=1\nb=2", "a=1\nb=2\n"]).names(), ["b"]);
    assert_eq!(exactly(&["a=\n", ""]).names(), ["a"]);
    assert_eq!(exactly(&["a=1\nb=2", "a=1\nb=2"]).compared.lines, 2);
}

#[test]
fn text_captured_on_windows_differs_only_where_its_lines_do() {
    let windows = ("\u{feff}a=1\r\nb=2\r\nc=3".as_bytes(), Origin::Captured);
    assert!(
        compare_as(&[windows, (b"a=1\nb=2\nc=3\n", Origin::Spooled)], None).differing.is_empty()
    );
    assert_eq!(compare_as(&[windows, (b"a=1\nb=5\nc=3\n", Origin::Spooled)], None).names(), ["b"]);
}

#[test]
fn a_difference_at_the_end_of_a_line_too_long_to_hold_is_found() {
    let line = |end: &str| format!("big={}{end}\nnext=1\n", "x".repeat(3 << 20));
    assert!(exactly(&[line("1"), line("1")]).differing.is_empty());
    let seen = exactly(&[line("1"), line("2")]);
    assert_eq!(seen.names(), ["big"]);
    assert!(
        seen.differing[0].notes[1].contains(&format!("offset {}", (3 << 20) + 4)),
        "{:?}",
        seen.differing[0].notes
    );
}

#[test]
fn a_tolerance_admits_close_floats_and_nothing_else() {
    let tolerance =
        Tolerance { ulps: Some(1), absolute: None, relative: None, printed: FloatType::F32 };
    let within = |texts: &[&str]| {
        compare_as(
            &Vec::from_iter(texts.iter().map(|text| (text.as_bytes(), Origin::Spooled))),
            Some(tolerance),
        )
    };
    let seen = within(&[
        "a=0.3\nbits=0x3f800000\nfar=0x3f800000\ncount=7\nsmall=0x00000001\nnan=nan\ntext=0.3 m\ninf=0x7f800000\n",
        "a=0.30000000000000004\nbits=0x3f800001\nfar=0x3f800002\ncount=8\nsmall=0x00000002\nnan=-nan\ntext=0.3 s\ninf=0x7f7fffff\n",
    ]);
    assert_eq!(
        (seen.names(), seen.compared.tolerated),
        (vec!["far", "count", "small", "nan", "text", "inf"], 2)
    );
    // Each is close to the first, but not to the other.
    assert_eq!(within(&["a=0x3f800001\n", "a=0x3f800000\n", "a=0x3f800002\n"]).names(), ["a"]);
}

#[test]
fn whole_numbers_stay_exact_under_any_tolerance() {
    let admits = |printed, a: &str, b: &str| {
        let wide = Tolerance { ulps: Some(9), absolute: Some(1e300), relative: Some(1.0), printed };
        tolerance::admits(wide, a.as_bytes(), b.as_bytes())
    };
    let long = "9".repeat(60);
    for printed in [FloatType::Unnamed, FloatType::F32, FloatType::F64] {
        for (a, b) in [
            ("18446744073709551616", "18446744073709551617"),
            (&*format!("-{long}1"), &*format!("-{long}2")),
            ("found 7.", "found 8."),
            ("+7", "+8"),
            ("00000000000000000001e001", "00000000000000000001e002"),
            ("3f800000", "3f800001"),
            ("0x3f80", "0x3f81"),
        ] {
            assert!(!admits(printed, a, b), "{a} {b}");
        }
        assert!(admits(printed, "1", "1.0000001") && admits(printed, "0", "-0"));
        assert!(admits(printed, "0x1p+0", "0x1.000002p+0") && admits(printed, "1e+20", "2e+20"));
        assert_eq!(admits(printed, "0x3f800000", "0x3F800001"), printed == FloatType::F32);
        let doubles = admits(printed, "0x3ff0000000000000", "0x3ff0000000000001");
        assert_eq!(doubles, printed == FloatType::F64);
    }
}

#[test]
fn numbers_too_small_for_their_type_are_close_only_by_an_absolute_bound() {
    let admits = |printed, absolute, a: &str, b: &str| {
        let tolerance = Tolerance { ulps: Some(2), absolute, relative: Some(1e-6), printed };
        tolerance::admits(tolerance, a.as_bytes(), b.as_bytes())
    };
    for (printed, a, b) in [(FloatType::F32, "1e-50", "2e-60"), (FloatType::F64, "1e-400", "0.0")] {
        assert!(!admits(printed, None, a, b) && admits(printed, Some(1e-9), a, b));
        assert!(admits(printed, None, "-0.0e-5", "0x0p+0"));
    }
    assert!(admits(FloatType::F32, None, "0x80000000", "0x00000000"));
}

#[test]
fn a_recorded_tolerance_keeps_its_type() {
    use crate::lang::Type;
    let read = |ty: Type| postcard::from_bytes(&postcard::to_stdvec(&ty).unwrap()).ok();
    assert_eq!([Type::F32, Type::F64].map(read), [Some(FloatType::F32), Some(FloatType::Unnamed)]);
}

#[test]
fn no_ulps_are_counted_between_hashes() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let lines = |random: &mut ChaCha8Rng| -> String {
        let line =
            |n| format!("h{n}={:#018x} {:08x}\n", random.random::<u64>(), random.random::<u32>());
        (0..500).map(line).collect()
    };
    let seen = exactly(&[
        lines(&mut random) + "crc=0x3f800000\n",
        lines(&mut random) + "crc=0x3f800001\n",
    ]);
    assert_eq!(seen.differing.len(), 501);
    assert!(seen.differing.iter().flat_map(|it| &it.notes).all(|note| !note.contains("ULP")));
}

#[test]
fn ulps_are_counted_in_a_file_of_floats_and_not_in_a_compressed_one() {
    let directory = tempfile::tempdir().unwrap();
    let notes = |start: &[u8; 8]| {
        let [a, b] = [0.3_f64, 0.1 + 0.2].map(|value| {
            let path = directory.path().join(value.to_string());
            std::fs::write(&path, [*start, value.to_le_bytes()].concat()).unwrap();
            path
        });
        files::describe([(&a, 0), (&b, 0)], ["a", "b"]).unwrap().concat()
    };
    assert!(notes(&[0; 8]).contains("1 ULP apart"));
    let gzip = notes(b"\x1f\x8b\x08\0\0\0\0\0");
    assert!(gzip.contains("compressed") && !gzip.contains("ULP"), "{gzip}");
}

#[test]
fn a_spool_keeps_the_same_text_however_it_arrives_and_whatever_it_is_like() {
    let directory = tempfile::tempdir().unwrap();
    let (pattern, like) =
        (regex::bytes::Regex::new(r"\w+=\d+").unwrap(), directory.path().join("like"));
    let (text, kept) = (b"test a ... x=12 y=3\nok\nz=45", "x=12\ny=3\nz=45\n");
    for (round, earlier) in
        ["", "x=12\n", "x=13\n", kept, "x=12\ny=3\nz=45\nmore\n"].into_iter().enumerate()
    {
        std::fs::write(&like, earlier).unwrap();
        let path = directory.path().join(round.to_string());
        let mut spool = Spool::create(&path, Some(&pattern), Some(&like)).unwrap();
        text.chunks(round + 1).for_each(|piece| spool.push(piece).unwrap());
        assert_eq!(spool.finish().unwrap(), LeftOut { whole: 1, in_part: 1 });
        assert_eq!(std::fs::read_to_string(path).unwrap(), kept);
    }
}
