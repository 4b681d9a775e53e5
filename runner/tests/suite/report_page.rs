//! The HTML report, as Chromium shows it.

use crate::report::hostile;
use crate::report_fixture::*;
use crate::support::{Finished, Scratch, command};
use runner::process::find_program;
use serde_json::{Value, json};

/// Opens `r.html` with `script` added at its end, and gives what the script returns.
fn in_chromium(scratch: &Scratch, script: &str) -> Value {
    let probe = format!(
        "<script>
        const texts = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
        const answer = (() => {{ {script} }})();
        document.documentElement.textContent = JSON.stringify(answer);
        </script>"
    );
    let starts = |name: &&str| {
        find_program(name).is_some() && Finished::of(command(name).arg("--version")).code == Some(0)
    };
    let name = ["google-chrome", "chromium", "chromium-browser"].into_iter().find(starts);
    // Ubuntu's Chromium is a snap. It has a `/tmp` of its own, and this directory once it has started.
    let snap = std::env::home_dir().unwrap().join("snap/chromium/common");
    let directory =
        tempfile::tempdir_in(if snap.is_dir() { snap } else { scratch.path("") }).unwrap();
    let page = directory.path().join("probe.html");
    std::fs::write(&page, scratch.read("r.html") + &probe).unwrap();
    let mut chromium = command(name.expect("Chrome or Chromium is on PATH"));
    chromium
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        // Chromium does not start as root with its sandbox on.
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", directory.path().join("profile").display()))
        .arg(page);
    let finished = Finished::of(&mut chromium);
    let page = finished.exits(0).stdout.split_once("<html lang=\"en\">").unwrap().1;
    let answer = page.trim_end().trim_end_matches("</html>");
    let answer = answer.replace("&lt;", "<").replace("&gt;", ">");
    serde_json::from_str(&answer).unwrap_or_else(|_| panic!("the script did not end:\n{answer}"))
}

#[test]
fn the_page_marks_differing_bits_maps_operands_filters_and_keeps_names_as_text() {
    let mut tests = vec![passing("fine"), failing("hardware_nan"), failing_vector()];
    tests.extend(hostile().tests);
    tests.extend((0..300).map(|n| failing(&format!("filler{n}"))));
    let script = r##"
        const type = (words) => {
          byId("words").value = words;
          byId("words").dispatchEvent(new Event("input", { bubbles: true }));
        };
        const seen = { visible: document.querySelector("main").checkVisibility() };
        seen.laidOut = [texts("#grid tbody tr").length, texts("article").length];
        byId("more-rows").click();
        seen.allRows = texts("#grid tbody tr").length;
        type("HARDWARE");
        seen.row = texts("#grid tbody tr > *");
        seen.parts = [texts(".bits th.changed"), texts(".sign mark"), texts(".fraction mark")];
        seen.map = [...document.querySelectorAll(".map .every")].map((cell) => cell.title);
        seen.code = texts("article pre");
        type("%f");
        seen.lanes = texts(".lanes .differs .faint");
        type("script");
        seen.name = texts("#grid tbody button")[0].slice(0, 12);
        seen.injected = texts("b").length;
        type("fine");
        document.querySelector("#grid tbody button").click();
        seen.passing = texts(".outcomes td:nth-child(5)");
        return seen;
    "##;
    let nan = "0x7ff8000000000000";
    let expected = json!({
        "visible": true,
        "laidOut": [200, 10],
        "allRows": 304,
        "row": ["nan::hardware_nan", "(a / b).to_bits()", "✗ 1 of 1", "✓ 1"],
        "parts": [["sign"], ["1"], []],
        "map": ["a = 0.0\nb = 0.0\n1 of 1 failed"],
        "code": ["(a / b).to_bits()", "runner matrix cases/nan.yaml --filter hardware_nan"],
        "lanes": ["result 0, lane 2"],
        "name": "</script><b>",
        "injected": 0,
        "passing": [nan, nan, nan],
    });
    assert_eq!(in_chromium(&reports(&verdict(tests)), script), expected);
}

#[test]
fn the_page_shows_a_cause_in_its_source_and_compares_images() {
    let scratch = Scratch::new();
    let main = "#include <stdio.h>\nint main(int one, char **argv) {\n  int shade = (char)(one * 200); /* <b> */\n  fprintf(fopen(\"a.png\", \"w\"), \"\\x89PNG %d\", shade);\n}\n";
    let set = "programs:\n  - {name: it, build: '$CC main.c -o \"$OUT\"', outputs: [a.png]}\n";
    scratch.write("main.c", main).write("set.yaml", set);
    Finished::of(&mut scratch.with_compilers("matrix set.yaml --explain --html r.html")).exits(1);
    let script = r#"
        const square = (x) => {
          const canvas = Object.assign(element("canvas"), { naturalWidth: 4, naturalHeight: 3 });
          canvas.getContext("2d").fillRect(x, 1, 2, 1);
          return canvas;
        };
        const images = [...document.querySelectorAll(".pictures img")].map((it) => [it.alt, atob(it.src.split(",")[1]).slice(1)]);
        return [texts(".guilty"), images, paintDifference([square(1), square(2)], element("canvas"))];
    "#;
    assert_eq!(
        in_chromium(&scratch, script),
        json!([
            ["    3    int shade = (char)(one * 200); /* <b> */"],
            [["a.png on x86_64", "PNG -56"], ["a.png on aarch64", "PNG 200"]],
            "Pixels that differ: 2 of 12, the first at 1, 1"
        ])
    );
}
