//! A variant of a set's program, as a subject.

use super::Request;
use super::subject::{Copy, Halt, Hook, Printed, Step, Subject};
use crate::engine::program::{self, Instance, Wanted};
use crate::load::ProgramTest;
use crate::model::Error;
use crate::workplace::{Placing, Watch};
use tempfile::TempDir;

struct Program<'a> {
    instance: Instance<'a>,
    copy: Copy,
    /// Holds the copy, and what each run leaves.
    scratch: TempDir,
}

pub fn open<'a>(
    body: &'a ProgramTest,
    name: &str,
    request: Request<'a, '_>,
) -> Step<Box<dyn Subject + 'a>> {
    let Request { reported, target, launcher, workplaces, monitor } = request;
    let wanted =
        Wanted { body, name, target, launcher, environment: request.among(&body.environments) };
    let scratch = monitor.scratch().directory("subject")?;
    let home = scratch.path().join("copy");
    std::fs::create_dir(&home)?;
    let instance = Instance::open(wanted, Placing::Once(&home), workplaces, monitor)?;
    let copy =
        Copy::of(&instance.workplace, reported.variant.clone(), Some(reported.digest.into()))?;
    Ok(Box::new(Program { instance, copy, scratch }))
}

fn halt(halt: program::Halt) -> Halt {
    match halt {
        program::Halt::Unbuilt(message) => Halt::Unbuilt(message),
        program::Halt::Missing(missing) => Error::new(missing.to_string()).into(),
        program::Halt::Cancelled | program::Halt::SharedWrite => Halt::OutOfTime,
    }
}

impl Subject for Program<'_> {
    fn copy(&self) -> &Copy {
        &self.copy
    }

    fn build(&mut self, hook: &dyn Hook) -> Step<()> {
        let change = self.copy.changing(hook);
        self.instance.build(Watch { change: Some(&change), ..Watch::default() })?.map_err(halt)
    }

    fn run(&mut self, hook: &dyn Hook) -> Step<Printed> {
        let (change, results) = (self.copy.changing(hook), TempDir::new_in(&self.scratch)?);
        let watch = Watch { change: Some(&change), ..Watch::default() };
        let ran = self.instance.run(watch, results.path(), None)?.map_err(halt)?;
        Ok(ran.output.digest()?.into())
    }
}
