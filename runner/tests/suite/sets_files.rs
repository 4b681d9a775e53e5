//! Sets, known differences and target files as people save and name them.

use crate::support::Scratch;

const SET: &str = "about: Größe
tests:
  - name: made
    for: {T: [f32]}
    inputs: {a: T}
    expr: |
      let nan = a / a;
      nan.to_bits()
    cases:
      - 0.0
      - 2.0 => 0x3f800000
";
const KNOWN: &str = "set:\n  made:\n    - {targets: amd64, got: 0xffc00000, why: négatif}\n";
const TARGET: &str = "extends: x86_64\nflags:\n  has_sse3: true\n";

fn saved_forms(text: &str) -> [Vec<u8>; 7] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.trim_end().into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', "  \n").into(),
        format!("---\n# A note.\n{text}...\n").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

#[test]
fn marks_line_ends_and_utf16_change_nothing() {
    let forms = saved_forms(SET).into_iter().zip(saved_forms(KNOWN)).zip(saved_forms(TARGET));
    for ((set, known), target) in forms {
        let scratch = Scratch::new();
        scratch.write("my sets/set.YML", set).write("k.yaml", known).write("cpu.yaml", target);
        let run =
            "matrix 'my sets' --known k.yaml --targets cpu.yaml --arms runtime --json out.json";
        scratch.run(run).exits(0).says("négatif");
        let totals = &scratch.json("out.json")["totals"];
        assert_eq!([&totals["cases"], &totals["known"]], [2, 1]);
    }
}

#[test]
fn a_file_that_is_not_yaml_as_saved_names_the_cause() {
    for (bytes, cause) in [
        (SET.chars().map(|c| c as u8).collect(), "save the file as UTF-8"),
        (SET.replace("    ", "\t").into_bytes(), "tabs"),
        (format!("```yaml\n{SET}```\n").into_bytes(), "Markdown fence"),
        (SET.replace("name: ", "name:\u{a0}").into_bytes(), "no-break space"),
        (format!("{SET}---\n{SET}").into_bytes(), "second YAML document"),
    ] {
        let scratch = Scratch::new();
        scratch
            .write("set.yaml", bytes)
            .run("list set.yaml")
            .exits(2)
            .says(cause)
            .says("set.yaml:");
    }
}

#[test]
fn a_known_file_excuses_only_the_tests_that_it_names() {
    let scratch = Scratch::new();
    scratch.write("set.yaml", SET);
    let with = |known: &str| {
        let run = "matrix set.yaml --targets x86_64 --arms runtime --known k.yaml";
        scratch.write("k.yaml", known).run(run)
    };
    with(&KNOWN.replace("made", "made<f32>")).exits(0);
    with(&KNOWN.replace("set:", "other:")).exits(1).says("nan-bits");
    with(&KNOWN.replace("0xffc00000", "0xffc00001")).exits(1);
    with(&KNOWN.replace("made", "mdae")).exits(2).says("k.yaml:2:3").says("did you mean `made`");
    with(&KNOWN.replace("0xffc00000", "0.5")).exits(2).says("k.yaml:3:29");
    scratch.run("matrix set.yaml --known absent.yaml").exits(2).says("absent.yaml");
}

#[test]
fn a_directory_gives_each_set_once_under_a_name_of_its_own() {
    let scratch = Scratch::new();
    scratch.write("cases/a/set.yaml", SET).write("cases/b/set.yaml", SET);
    scratch.write("cases/.hidden/ci.yaml", "jobs: []").write("cases/notes.txt", "?");
    scratch.run("list").exits(0).says("a/set:").says("b/set:").says("2 sets");
    scratch.run("list cases ./cases/a/set.yaml").exits(0).says("2 sets");
    scratch.run("list boundry").exits(2).says("did you mean the built-in set `boundary`");
    scratch.run("list tmp").exits(2).says("holds no sets");
}
