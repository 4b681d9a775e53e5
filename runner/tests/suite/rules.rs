//! The coverage of Cranelift's rules, and programs that are made from them.

use crate::support::Scratch;
use runner::clif::rules::{Catalogue, Rule, listen};
use runner::engine::cranelift::codegen::{Codegen, Listings, compile};
use runner::generate::clif::Generator;
use runner::model::Opt;
use std::env::consts::ARCH;

/// The place of the one rule of the optimiser that takes this instruction of itself.
fn rule_of_twice(opcode: &str) -> String {
    let is_wanted = |rule: &&Rule| {
        let mut terms = Vec::new();
        rule.syntax.pattern.terms(&mut |_, term| terms.push(term.0.clone()));
        terms == ["simplify", opcode, opcode]
    };
    Catalogue::get().unwrap().rules.iter().find(is_wanted).unwrap().to_string()
}

fn twice(opcode: &str, directive: &str) -> String {
    format!(
        "function %{opcode}(i32) -> i32 {{\nblock0(v0: i32):\nv1 = {opcode} v0\nv2 = {opcode} v1\nreturn v2\n}}\n{directive}\n"
    )
}

/// The count of each rule in an lcov file, by `FILE:LINE`.
fn counts(lcov: &str) -> std::collections::BTreeMap<String, u64> {
    let mut file = "";
    let count = |line| {
        file = str::strip_prefix(line, "SF:").unwrap_or(file);
        let (line, times) = str::strip_prefix(line, "DA:")?.split_once(',')?;
        Some((format!("{file}:{line}"), times.parse().unwrap()))
    };
    lcov.lines().filter_map(count).collect()
}

#[test]
fn a_rule_counts_only_where_its_function_ran() {
    let (ran, idle) = (twice("bswap", "; run: %bswap(5) == 5"), twice("bitrev", ""));
    let scratch = Scratch::new();
    scratch.write("a.clif", format!("test run\ntarget {ARCH}\ntarget s390x\n{ran}{idle}"));
    let command = format!("matrix a.clif --targets {ARCH},s390x --rules r.info --json r.json");
    scratch.run(&command).exits(0).says("Rules that fired in code that ran: optimiser 1 of");
    let (counts, json) = (counts(&scratch.read("r.info")), scratch.json("r.json"));
    assert_eq!((counts[&rule_of_twice("bswap")], counts[&rule_of_twice("bitrev")]), (2, 0));
    let parts = json["rules"].as_object().unwrap();
    let sum = |field: &str| parts.values().map(|it| it[field].as_u64().unwrap()).sum::<u64>();
    assert_eq!((parts.len(), sum("total")), (3, counts.len() as u64));
    assert_eq!(sum("fired"), counts.values().filter(|&&times| times > 0).count() as u64);
    assert!(parts["s390x"]["fired"].as_u64() > Some(0));
    let unfired = json["unfired_rules"]["optimiser"].as_array().unwrap();
    assert!(unfired.contains(&rule_of_twice("bitrev").into()));

    scratch.run(&format!("{command} --opt none")).exits(0).says("optimiser 0 of");
}

#[test]
fn coverage_that_cannot_be_given_is_refused() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "mine");
    scratch.run("fuzz --rules r.info").exits(2).says("--lang clif");
    scratch.run("matrix bits --rules r.info").exits(2).says("`.clif` files");
    scratch.run("fuzz --lang clif --rules notes.txt").exits(2).says("would replace");
    assert_eq!(scratch.read("notes.txt"), "mine");
}

#[test]
fn a_search_fires_the_rule_that_it_is_aimed_at_in_many_of_its_programs() {
    let (scratch, rule) = (Scratch::new(), rule_of_twice("bitrev"));
    let command =
        format!("fuzz --lang clif --aim {rule} --count 60 --targets {ARCH} --rules r.info");
    scratch.run(&command).exits(0).says("Of 1 rule aimed at, 1 fired");
    assert!(counts(&scratch.read("r.info"))[&rule] >= 20);
    scratch.run(&format!("{command} --opt none")).exits(2).says("no rule that `--aim` names fired");
}

#[test]
fn an_aim_that_names_no_rule_of_the_targets_is_refused() {
    let refused = |aim: &str| Scratch::new().run(&format!("fuzz --lang clif --aim {aim}"));
    refused("shift.isle").exits(2).says("did you mean `shifts.isle`");
    refused("lower.isle").exits(2).says("src/isa/x64/lower.isle");
    refused("shifts.isle:1").exits(2).says("no rule stands at");
    refused("s390x/lower.isle").exits(2).says("add `--targets s390x`");
}

#[test]
fn programs_from_rules_are_valid_and_fire_most_rules_of_a_file() {
    let catalogue = Catalogue::audible().unwrap();
    let target = runner::target::select(&["aarch64".to_owned()]).unwrap().remove(0).target;
    let codegen = Codegen::new(&target, Opt::Speed, &[]).unwrap();
    let mut unfired = catalogue.select("extends.isle").unwrap();
    let mut generator = Generator::new([target]).unwrap();
    generator.aim_at(&unfired).unwrap();
    for program in generator.programs(&mut runner::search::random(1, 0), 0, 600) {
        let mut function = program.functions[0].clone();
        assert_eq!(
            cranelift_codegen::verify_function(&function, codegen.isa()),
            Ok(()),
            "{function}"
        );
        let (_, fired) =
            listen(catalogue, || compile(codegen.isa(), &mut function, Listings::Omit));
        unfired.retain(|rule| !fired.contains(rule));
    }
    assert!(unfired.len() <= 1, "{unfired:?}");
}

#[test]
fn helpers_that_need_memory_a_feature_or_an_unused_result_are_reached() {
    let terms = ["fnmsub", "x64_lock_or", "x64_blsr", "x64_pextrw_store", "val_minus_one"];
    let rules = Catalogue::get().unwrap().rules.iter();
    let aim = rules.filter(|rule| rule.file.contains("x64") && terms.contains(&rule.head().0));
    let aim = Vec::from_iter(aim.map(Rule::to_string));
    let (all, aim) = (aim.len(), aim.join(","));
    Scratch::new()
        .run(&format!("fuzz --lang clif --aim {aim} --count 1000 --opt none --targets x86_64-v3"))
        .exits(0)
        .says(&format!("Of {all} rules aimed at, {all} fired"));
}

#[test]
fn a_pattern_is_reached_whose_instructions_have_no_lowering_of_their_own() {
    let rules = Catalogue::get().unwrap().rules.iter().filter(|rule| rule.file.contains("x64"));
    let is_narrowing = |rule: &&Rule| format!("{:?}", rule.syntax.pattern).contains("uunarrow");
    let aim = Vec::from_iter(rules.filter(is_narrowing).map(Rule::to_string)).join(",");
    Scratch::new()
        .run(&format!("fuzz --lang clif --aim {aim} --count 20 --targets x86_64-v2"))
        .exits(0)
        .says("Of 1 rule aimed at, 1 fired");
}

#[test]
fn the_one_function_in_thousands_that_the_optimiser_gets_wrong_is_among_those_that_run() {
    let scratch = Scratch::new();
    let search = format!("fuzz --lang clif --aim shifts.isle --count 1000 --targets {ARCH}");
    scratch.run(&format!("{search} --opt speed --no-known --json r.json")).exits(1);
    let json = scratch.json("r.json");
    let wrong =
        json["findings"].as_array().unwrap().iter().filter(|it| it["class"] == "wrong-code");
    assert_eq!(Vec::from_iter(wrong.map(|it| it["instructions"].as_u64())), [Some(6)]);
}

#[test]
fn the_same_rules_fire_as_often_for_any_number_of_jobs() {
    let [one, three] = [1, 3].map(|jobs| {
        let scratch = Scratch::new();
        let search = format!("fuzz --lang clif --count 1100 --targets {ARCH} --opt speed");
        scratch.run(&format!("{search} --jobs {jobs} --rules r.info")).exits(0);
        scratch.read("r.info")
    });
    assert!(one == three && counts(&one).values().any(|&times| times > 0));
}
