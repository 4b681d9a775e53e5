//! Runs another compiler's harness to its last case, starting it again after each trap or death.
//!
//! A harness prints `start`, one numbered line for each case in order, and `end`. A line that is
//! absent, repeated, cut short or unreadable fails a case. So does a missing `end`.

use crate::lang::{Type, Value};
use crate::load::compiler::Compiler;
use crate::model::{Error, Outcome, Result, TrapReason};
use crate::process::{Command, End, Finished, Monitor, Stdin};
use std::ops::ControlFlow;

/// No line of the protocol comes near this many bytes.
const LONGEST_LINE: usize = 4096;

/// How much of a stray line, or of standard error, a failure quotes.
const QUOTED: usize = 160;

/// What a harness said of one case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub outcome: Outcome,
    /// Whether it counts toward its arm's proof.
    pub marked: bool,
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
    /// The answers in order. There are fewer than cases only if a bound stopped the run.
    pub fn run(&self, monitor: &Monitor) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        let mut buffered = self.compiler.harness.buffered;
        // A buffered process's death, until a later one dies at a known case.
        let mut unexplained = None;

        while !monitor.stopped(self.target) {
            let first = answers.len();
            let mut command = self.command.clone().args((!buffered).then(|| first.to_string()));
            command.stdin = Stdin::Bytes(self.input[first..].concat().into_bytes().into());
            let mut stream = Stream {
                harness: self,
                answers: &mut answers,
                line: Vec::new(),
                state: State::Waiting,
            };
            let finished = monitor.run(&command, &mut |bytes| stream.feed(bytes))?;
            let Stream { state, line: rest, .. } = stream;
            // A harness may print a case's number, and then trap while it works out the rest.
            let cut_short = !rest.is_empty();
            let may_trap =
                !cut_short || buffered || rest.trim_ascii() == answers.len().to_string().as_bytes();
            monitor.ran(self.target, &finished);

            let complete = answers.len() == self.results.len();
            let outcome = match (state, finished.end) {
                (State::Flawed(flaw), _) => crash(format!("the harness's output {flaw}")),
                (_, End::Cancelled) => break,
                (State::Waiting, _) => return Err(self.never_started(&finished)),
                (_, End::TimedOut) => Outcome::Timeout,
                (State::Ended, End::Exited(0)) if !cut_short => break,
                (_, End::Exited(0)) => {
                    crash("exit 0 with the harness's output cut short".to_owned())
                }
                (_, end) => {
                    let (name, target) = (&self.compiler.name, self.target);
                    finished.rule_out_trouble(format_args!("the harness of {name} on {target}"))?;
                    let trap = self
                        .compiler
                        .traps
                        .of_end(end, &finished.stderr)
                        .filter(|_| !complete && may_trap);
                    trap.unwrap_or_else(|| died(&finished))
                }
            };
            if std::mem::take(&mut buffered) && !complete {
                unexplained = Some((answers.len(), outcome));
                continue;
            }
            match outcome {
                Outcome::Trap(_) => {}
                Outcome::Timeout => monitor.timed_out(self.target),
                _ => monitor.crashed(self.target, Some(finished.elapsed)),
            }
            unexplained.take_if(|(_, first)| {
                std::mem::discriminant(first) == std::mem::discriminant(&outcome)
            });
            if complete && answers.pop().is_none() {
                return Err(Error::new(format!(
                    "the harness of {} fails with no case to run: {outcome:?}",
                    self.compiler.name
                )));
            }
            answers.push(Answer { outcome, marked: false });
            if answers.len() == self.results.len() {
                break;
            }
        }
        // A trap that a case died of, and survived the next time, is explained too.
        let differs = |(case, outcome): &(usize, Outcome)| {
            answers.get(*case).is_some_and(|answer| answer.outcome != *outcome)
        };
        if let Some((case, outcome)) = unexplained.filter(differs) {
            let how = if let Outcome::Crash(how) = &outcome { how } else { "the harness stopped" };
            answers[case].outcome =
                crash(format!("{how}, at this case or a later one, and only the first time"));
        }
        Ok(answers)
    }

    fn never_started(&self, finished: &Finished) -> Error {
        let (name, target, end) = (&self.compiler.name, self.target, finished.end);
        let message = format!(
            "the harness of {name} did not print `start` on {target}: {end}\n{}",
            finished.stderr
        );
        Error::new(message.trim_end())
    }
}

fn crash(how: String) -> Outcome {
    Outcome::Crash(how.into())
}

/// The end, and what the process said about it. QEMU's own line says nothing more.
fn died(finished: &Finished) -> Outcome {
    let mut lines = finished
        .stderr
        .lines()
        .filter(|line| line.contains(char::is_alphabetic) && !line.starts_with("qemu: "));
    crash(
        lines
            .next()
            .map_or(finished.end.to_string(), |line| format!("{}: {}", finished.end, quote(line))),
    )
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
                match line.split_once(' ').filter(|(number, _)| number.parse() == Ok(case)) {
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
            let unreadable =
                || crash(format!("the harness printed `{}`, which is no `{ty}`", quote(said)));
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
