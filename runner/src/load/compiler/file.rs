//! From a compiler file's text to a [`Compiler`].

use super::construct::Section;
use super::spelling::Reader;
use super::{Compiler, Construct, Harness, Order, Proof, Slot, Spelling, wire};
use crate::lang::Op;
use crate::model::{Arm, Opt, Result};
use crate::source::yaml::{self, Text};
use crate::source::{Diagnostics, Source};
use strum::VariantArray;

/// Lays what the file says over `compiler`, which is the one that it extends, or empty.
pub(super) fn resolve(
    file: &wire::File,
    source: &Source,
    mut compiler: Compiler,
) -> Result<Compiler> {
    let mut mistakes = Diagnostics::default();
    let mut reader = Reader { source, mistakes: &mut mistakes };
    let text = |text: &Option<Text>| text.as_ref().map(Text::to_string);
    compiler.about = text(&file.about).unwrap_or_default();
    compiler.version = text(&file.version).or(compiler.version);
    compiler.lacks = text(&file.lacks).or(compiler.lacks);
    // A base's word is for the base's own line.
    compiler.trust = text(&file.trust).or(compiler.trust.filter(|_| file.run.is_none()));
    compiler.run = text(&file.run).or(compiler.run);
    compiler.build = text(&file.build).unwrap_or(compiler.build);
    compiler.source = text(&file.source).unwrap_or(compiler.source);
    if let Some(name) =
        file.source.as_ref().filter(|name| name.contains('/') || name.starts_with('.'))
    {
        reader.wrong(name, "`source` is a plain file name, such as `main.c`");
    }
    compiler.env.extend(file.env.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    for (level, flags) in file.opt.iter() {
        match level.parse::<Opt>() {
            Ok(opt) => drop(compiler.opts.insert(opt, flags.to_string())),
            Err(_) => reader.wrong(level, yaml::unknown("level", level, ["none", "speed"])),
        }
    }

    let spelling = &mut compiler.spelling;
    spelling.order = file.order.unwrap_or(spelling.order);
    spelling.separator =
        file.separator.as_ref().map(|it| it.to_string()).or(spelling.separator.take());
    reader.types(&file.types, spelling);
    reader.section(Section::Values, &file.values, spelling);
    reader.section(Section::Operators, &file.operators, spelling);
    reader.section(Section::Statements, &file.statements, spelling);
    reader.section(Section::Arrays, &file.arrays, spelling);
    reader.section(Section::Arms, &file.arms, spelling);
    match (&file.constant, &mut compiler.constant) {
        (Some(written), _) => compiler.constant = Some(reader.constant(written, spelling)),
        // What this file spells anew is not known to be constant, nor to mean the same there.
        (None, Some(constant)) => {
            let respelled = |op: &Op| {
                file.operators
                    .iter()
                    .any(|(key, _)| key.split(',').any(|name| name.trim().parse() == Ok(*op)))
            };
            constant.operators.retain(|op, _| !respelled(op));
        }
        (None, None) => {}
    }

    compiler.harness =
        file.harness.as_ref().map_or(compiler.harness, |written| reader.harness(written));
    compiler.traps = file.traps.as_ref().map_or(compiler.traps, |written| reader.traps(written));
    compiler.refusals =
        file.refusals.as_ref().map_or(compiler.refusals, |written| reader.refusals(written));
    compiler.checks = text(&file.checks).or(compiler.checks);
    for (arm, proof) in file.proofs.iter() {
        match (arm.parse(), proof.trim()) {
            (Ok(arm @ (Arm::Literal | Arm::Call)), "none") => drop(compiler.proofs.remove(&arm)),
            (Ok(arm @ (Arm::Literal | Arm::Call)), "marked") => {
                drop(compiler.proofs.insert(arm, Proof::Marked))
            }
            (Ok(arm @ (Arm::Literal | Arm::Call)), line) => {
                drop(compiler.proofs.insert(arm, Proof::Counted(line.to_owned())))
            }
            _ => reader.wrong(arm, yaml::unknown("arm", arm, ["literal", "call"])),
        }
    }

    let has = |construct| compiler.spelling.constructs.contains_key(&construct);
    let needs = [
        (compiler.build.is_empty(), "`build`"),
        (compiler.source.is_empty(), "`source`"),
        (compiler.spelling.types.is_empty(), "`types`"),
        (compiler.harness.code.parts().is_empty(), "`harness`"),
        (
            ![Construct::Runtime, Construct::Literal, Construct::Call, Construct::Mixed]
                .into_iter()
                .any(has),
            "`arms`",
        ),
        (
            has(Construct::Constant) && compiler.constant.is_none(),
            "`constant`, for the arm of that name",
        ),
    ];
    for (_, what) in needs.into_iter().filter(|(lacks, _)| *lacks) {
        mistakes.error(source, 0..0, format!("this compiler file needs {what}"));
    }
    mistakes.finish().map(|()| compiler)
}

impl Reader<'_> {
    fn constant(&mut self, written: &wire::Constant, ordinary: &Spelling) -> Spelling {
        let mut spelling = ordinary.clone();
        match &written.except {
            Some(names) => {
                for name in names.iter() {
                    match name.parse::<Op>() {
                        Ok(op) => drop(spelling.operators.remove(&op)),
                        Err(_) => self.wrong(
                            name,
                            yaml::unknown("operator", name, Op::VARIANTS.iter().map(Into::into)),
                        ),
                    }
                }
            }
            None => {
                spelling.order = Order::LeftToRight;
                spelling.operators.clear();
                spelling.constructs.retain(|construct, _| *construct == Construct::Constant);
            }
        }
        self.section(Section::Values, &written.values, &mut spelling);
        self.section(Section::Operators, &written.operators, &mut spelling);
        self.section(Section::Statements, &written.statements, &mut spelling);
        spelling
    }

    fn harness(&mut self, written: &wire::Harness) -> Harness {
        use Slot::{
            Arguments, Case, Cases, Definitions, Entries, Name, Number, TypeName, Versions,
        };
        let harness = Harness {
            code: self.template(&written.code, &[Definitions, Versions, Entries, Cases]),
            group: (written.group.as_ref()).map(|group| {
                (group.size.get(), self.template(&group.code, &[Name, Number, Versions]))
            }),
            entry: written.entry.as_ref().map(|text| self.template(text, &[Name, Number])),
            case: written
                .case
                .as_ref()
                .map(|text| self.template(text, &[Case, Name, Number, Arguments, TypeName])),
            buffered: written.buffered,
            out_of_stack: written.out_of_stack.as_ref().and_then(|text| self.pattern(text)),
        };
        let has = |wanted| harness.code.slots().any(|slot| slot == wanted);
        let rules = [
            (
                harness.code.slots().filter(|&slot| slot == Versions).count() == 1,
                "the harness needs `$versions`, once",
            ),
            (has(Entries) == harness.entry.is_some(), "`$entries` and `entry` need each other"),
            (has(Cases) == harness.case.is_some(), "`$cases` and `case` need each other"),
        ];
        rules
            .into_iter()
            .filter(|(kept, _)| !kept)
            .for_each(|(_, rule)| self.wrong(&written.code, rule));
        harness
    }
}
