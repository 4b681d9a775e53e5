//! Runs another compiler's harness, and reads what it prints.
//!
//! A harness prints `start`, one numbered line for each case in order, and `end`. A line that is
//! absent, repeated, cut short or unreadable fails a case. So does a missing `end`.

use crate::engine::restart::{self, Ending, Protocol};
use crate::lang::{Type, Value};
use crate::load::compiler::Compiler;
use crate::model::{Error, Outcome, Result, TrapReason};
use crate::process::{Command, End, Finished, Monitor, Stdin};
use std::ops::ControlFlow;

/// No line of the protocol comes near this many bytes.
const LONGEST_LINE: usize = 4096;

/// How much of a stray line a failure quotes.
const QUOTED: usize = 160;

/// What a harness said of one case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub outcome: Outcome,
    /// Whether it counts toward its arm's proof.
    pub marked: bool,
}

pub enum Ran {
    /// In order. There are fewer than cases only if a bound stopped the run.
    Answered(Vec<Answer>),
    /// It failed before `start`, as an interpreter does whose program is too large for it.
    Refused(Error),
}

/// A built harness, and its cases.
pub struct Harness<'a> {
    pub compiler: &'a Compiler,
    pub target: &'a str,
    pub command: Command,
    /// Each case's line of standard input.
    pub input: &'a [String],
    /// The type of each case's result.
    pub results: &'a [Type],
}

impl Harness<'_> {
    pub fn run(&self, monitor: &Monitor) -> Result<Ran> {
        let mut running =
            Running { harness: self, monitor, answers: Vec::new(), is_refused: false };
        match restart::run(&mut running, self.target, monitor) {
            Err(why) if running.is_refused => Ok(Ran::Refused(why)),
            ended => ended.map(|()| Ran::Answered(running.answers)),
        }
    }

    fn never_started(&self, finished: &Finished) -> Error {
        let (name, target, end) = (&self.compiler.name, self.target, finished.end);
        let hint = match end {
            End::Signalled { .. } | End::TimedOut => ". If it buffers its output, flush every line",
            _ => "",
        };
        let message = format!(
            "the harness of {name} did not print `start` on {target}: {end}{hint}\n{}",
            finished.stderr
        );
        Error::new(message.trim_end())
    }
}

struct Running<'a> {
    harness: &'a Harness<'a>,
    monitor: &'a Monitor,
    answers: Vec<Answer>,
    is_refused: bool,
}

impl Protocol for Running<'_> {
    fn resume(&mut self, is_first: bool) -> Result<(Ending, Finished)> {
        let (harness, first) = (self.harness, self.answers.len());
        let Harness { compiler, target, .. } = harness;
        let buffered = is_first && compiler.harness.buffered;
        let mut command = harness.command.clone().args((!buffered).then(|| first.to_string()));
        command.stdin = Stdin::Bytes(harness.input[first..].concat().into_bytes().into());
        let mut stream =
            Stream { harness, answers: &mut self.answers, line: Vec::new(), state: State::Waiting };
        let finished = self.monitor.run(&command, &mut |bytes| stream.feed(bytes))?;
        let Stream { state, line: rest, .. } = stream;
        // A harness may print a case's number, and then trap while it works out the rest.
        let cut_short = !rest.is_empty();
        let may_trap = !self.is_complete()
            && (!cut_short
                || buffered
                || rest.trim_ascii() == self.answered().to_string().as_bytes());

        // A case that runs out of stack in a process of its own has crashed.
        let is_worn = (buffered || self.answers.len() > first)
            && compiler
                .harness
                .out_of_stack
                .as_ref()
                .is_some_and(|it| it.is_match(&finished.stderr));

        let outcome = match (state, finished.end) {
            (State::Flawed(flaw), _) => crash(format!("the harness's output {flaw}")),
            (_, End::Cancelled) => return Ok((Ending::OutOfBudget, finished)),
            (State::Waiting, end) => {
                self.is_refused = is_first && end != End::TimedOut && !end.is_success();
                return Err(harness.never_started(&finished));
            }
            (_, End::TimedOut) => Outcome::Timeout,
            (State::Ended, End::Exited(0)) if !cut_short => return Ok((Ending::Clean, finished)),
            (_, End::Exited(0)) => crash("exit 0 with the harness's output cut short".to_owned()),
            _ if is_worn => return Ok((Ending::OutOfStack, finished)),
            (_, end) => {
                let name = &compiler.name;
                finished.rule_out_trouble(format_args!("the harness of {name} on {target}"))?;
                let trap = compiler.traps.of_end(end, &finished.stderr).filter(|_| may_trap);
                trap.unwrap_or_else(|| crash(restart::last_words(&finished)))
            }
        };
        let ending = if buffered { Ending::AtSomeCase } else { Ending::AtDueCase };
        Ok((ending(outcome), finished))
    }

    fn answered(&self) -> u64 {
        self.answers.len() as u64
    }

    fn is_complete(&self) -> bool {
        self.answers.len() == self.harness.results.len()
    }

    fn outcome(&self, case: u64) -> Option<&Outcome> {
        self.answers.get(case as usize).map(|answer| &answer.outcome)
    }

    fn blame(&mut self, case: u64, outcome: Outcome) -> Result<()> {
        if self.harness.results.is_empty() {
            let name = &self.harness.compiler.name;
            let why = format!("the harness of {name} fails with no case to run: {outcome:?}");
            return Err(Error::new(why));
        }
        let answer = Answer { outcome, marked: false };
        match self.answers.get_mut(case as usize) {
            Some(known) => *known = answer,
            None => self.answers.push(answer),
        }
        Ok(())
    }

    /// What a process says as it dies may hold its id or an address.
    fn are_alike(first: &Outcome, later: &Outcome) -> bool {
        std::mem::discriminant(first) == std::mem::discriminant(later)
    }
}

fn crash(how: String) -> Outcome {
    Outcome::Crash(how.into())
}

fn quote(line: &str) -> &str {
    &line[..line.floor_char_boundary(QUOTED)]
}

enum State {
    Waiting,
    Running,
    Ended,
    Flawed(String),
}

struct Stream<'a> {
    harness: &'a Harness<'a>,
    answers: &'a mut Vec<Answer>,
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    state: State,
}

impl Stream<'_> {
    fn feed(&mut self, bytes: &[u8]) -> ControlFlow<()> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if matches!(self.state, State::Flawed(_)) {
                break;
            }
            self.line.extend_from_slice(piece);
            if self.line.len() > LONGEST_LINE {
                self.state = State::Flawed(format!("has a line of more than {LONGEST_LINE} bytes"));
            } else if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                self.state = self.after(String::from_utf8_lossy(&line).trim());
            }
        }
        if matches!(self.state, State::Flawed(_)) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn after(&mut self, line: &str) -> State {
        let case = self.answers.len();
        let stray = |due: &str| State::Flawed(format!("has `{}` where {due} is due", quote(line)));
        match (&self.state, self.harness.results.get(case)) {
            (State::Waiting, _) if line == "start" => State::Running,
            (State::Waiting, _) => stray("`start`"),
            (State::Running, None) if line == "end" => State::Ended,
            (State::Running, None) => stray("`end`"),
            (State::Running, Some(&ty)) => {
                match line.split_once([' ', '\t']).filter(|(number, _)| number.parse() == Ok(case))
                {
                    Some((_, said)) => {
                        let (said, marked) =
                            said.strip_suffix('*').map_or((said, false), |said| (said, true));
                        self.answers
                            .push(Answer { outcome: self.outcome(said.trim(), ty), marked });
                        State::Running
                    }
                    None => stray(&format!("case {case}")),
                }
            }
            (State::Ended | State::Flawed(_), _) => stray("nothing"),
        }
    }

    fn outcome(&self, said: &str, ty: Type) -> Outcome {
        if said == "trap" {
            return Outcome::Trap(None);
        }
        let Some(message) = said.strip_prefix("trap ") else {
            let form = if ty.is_float() { ": print its bits, as `0x` and hexadecimal" } else { "" };
            let unreadable = || {
                crash(format!("the harness printed `{}`, which is no `{ty}`{form}", quote(said)))
            };
            return bits(said, ty)
                .map_or_else(unreadable, |bits| Outcome::value(Value { ty, bits }.as_result()));
        };
        let reason =
            message.parse().ok().filter(|reason| TrapReason::OF_EXPRESSIONS.contains(reason));
        let trap =
            reason.map(Outcome::trap).or_else(|| self.harness.compiler.traps.of_message(message));
        trap.unwrap_or_else(|| {
            crash(format!("a trap that its file does not list: {}", quote(message)))
        })
    }
}

/// Reads bits in hexadecimal, or an integer's or a boolean's value. Nothing is cut to fit.
fn bits(text: &str, ty: Type) -> Option<u128> {
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok()?,
        None if ty.is_float() => return None,
        None if ty.is_signed() => {
            let number = text.parse::<i128>().ok()?;
            Some(Value::new(ty, number as u128)).filter(|value| value.signed() == number)?.bits
        }
        None => text.parse().ok().or(text
            .parse::<bool>()
            .ok()
            .filter(|_| ty == Type::Bool)
            .map(u128::from))?,
    };
    (bits <= ty.mask()).then_some(bits)
}
