//! Which of a file's `target` lines a chosen target takes, and what each then compiles with.

use crate::engine::cranelift::clif::Callers;
use crate::engine::cranelift::codegen::Codegen;
use crate::engine::cranelift::setup::Setup;
use crate::engine::{Run, UnnamedTargets, cranelift};
use crate::load::clif::{Header, TargetLine};
use crate::model::{Features, Flag, Opt, Result, Skip, SkipReason, Variant};
use crate::target::Target;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A setup, and what the files that use it share.
pub(super) struct Shared<'batch> {
    pub setup: Setup,
    pub callers: Callers<'batch>,
    /// Its level and features, for the names of kept files.
    pub name: String,
}

/// One way in which a file runs on a target.
pub(super) struct Way {
    pub variant: Variant,
    /// A place in [`Setups::all`].
    pub setup: Result<usize, Arc<Skip>>,
}

/// The setups of one target. Flags that are spelt differently and mean the same share one.
pub(super) struct Setups<'a, 'batch> {
    run: &'a Run<'a>,
    /// For a bare ISA, the target without flags of its own.
    target: Target,
    /// The features of a level or of a user's file, which no line may go beyond.
    ceiling: Option<Features>,
    pub all: Vec<Shared<'batch>>,
    by_flags: FxHashMap<(Vec<Flag>, Opt, bool), usize>,
    by_effect: FxHashMap<String, usize>,
}

impl<'a> Setups<'a, '_> {
    pub fn new(run: &'a Run<'a>, target: &Target) -> Result<Self> {
        let bare = cranelift::is_bare(target);
        let mut target = target.clone();
        let ceiling = (!bare).then(|| target.features.clone());
        if bare {
            target.flags.clear();
        }
        Ok(Self {
            run,
            target,
            ceiling,
            all: Vec::new(),
            by_flags: FxHashMap::default(),
            by_effect: FxHashMap::default(),
        })
    }

    /// There is at least one, which may be a skip.
    pub fn ways(&mut self, header: &Header) -> Result<Vec<Way>> {
        let isa = cranelift::isa(&self.target);
        let mut lines: Vec<_> =
            header.targets.iter().filter(|line| line.isa == Some(isa)).collect();
        let named = !lines.is_empty();
        let tries = self.run.settings.unnamed_targets == UnnamedTargets::Try;
        let skip =
            |why: String| Ok(vec![skipped(&self.target, Skip::new(SkipReason::NothingToRun, why))]);
        if !header.run && !tries {
            let has = if header.interpret { "`test interpret` and " } else { "" };
            return skip(format!(
                "the file has {has}no `test run`; --try-unnamed runs it all the same"
            ));
        }
        if !named && !header.targets.is_empty() && !tries {
            return skip(format!("the file has no `target {isa}` line"));
        }
        let stand_in;
        if !named {
            stand_in = TargetLine {
                isa: Some(isa),
                settings: header.settings.clone(),
                features: Vec::new(),
            };
            lines.push(&stand_in);
        }

        let (mut ways, mut taken) = (Vec::new(), Vec::new());
        for line in lines {
            let own_level = line
                .settings
                .iter()
                .rfind(|flag| flag.name == "opt_level")
                .map(|flag| flag.value.as_str());
            let opts = match own_level {
                None => &self.run.settings.opts[..],
                Some("none") => &[Opt::None],
                Some(_) => &[Opt::Speed],
            };
            let mut detail = line.detail(header);
            if own_level == Some("speed_and_size") && !detail.contains("opt_level") {
                detail = format!("{detail} opt_level=speed_and_size").trim_start().to_owned();
            }
            let detail: Option<Arc<str>> = (!detail.is_empty()).then(|| detail.into());
            for &opt in opts {
                let place = self.setup(line, opt, named)?;
                if !taken.contains(&place) {
                    taken.push(place);
                    let Setup { site, launcher, .. } = &self.all[place].setup;
                    let variant = Variant {
                        site: site.clone(),
                        arm: None,
                        opt: Some(opt),
                        detail: detail.clone(),
                    };
                    ways.push(Way {
                        variant,
                        setup: launcher.as_ref().map(|_| place).map_err(Arc::clone),
                    });
                }
            }
        }
        Ok(ways)
    }

    /// A line that the file itself has gets Cranelift's defaults, as under clif-util. One that
    /// stands in for it gets the runner's, which admit more signatures.
    fn setup(&mut self, line: &TargetLine, opt: Opt, named: bool) -> Result<usize> {
        let key = ([&line.settings[..], &line.features].concat(), opt, named);
        if let Some(&place) = self.by_flags.get(&key) {
            return Ok(place);
        }
        let codegen = if named {
            Codegen::plain(&self.target, opt, &key.0)
        } else {
            Codegen::new(&self.target, opt, &key.0)
        }?;
        let place = *self.by_effect.entry(codegen.identity().to_owned()).or_insert(self.all.len());
        if place == self.all.len() {
            let setup = Setup::new(self.run, &self.target, codegen, self.ceiling.as_ref())?;
            let name = line
                .features
                .iter()
                .fold(opt.to_string(), |name, flag| format!("{name} {}", flag.name));
            self.all.push(Shared { setup, callers: Callers::default(), name });
        }
        self.by_flags.insert(key, place);
        Ok(place)
    }
}

/// The one way of a target that runs nothing of a file.
pub(super) fn skipped(target: &Target, skip: Arc<Skip>) -> Way {
    Way {
        variant: Variant {
            site: cranelift::site(target, None),
            arm: None,
            opt: None,
            detail: None,
        },
        setup: Err(skip),
    }
}
