//! Go. A small Go program lists the expressions and their types, and they are wrapped here.

use super::super::side::Side;
use super::super::subject::{Invocation, Step};
use super::super::tools::Language;
use super::{Callee, Edits, Kind, Line, Marker, Mode, Operand, Spot};
use crate::model::Error;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use tempfile::TempDir;

/// The type of a value whose named type is a type parameter.
const ANY: &str = "any";

/// As `spots.go` writes it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct File {
    pub path: PathBuf,
    clause: usize,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Node {
    start: usize,
    end: usize,
    line: u32,
    function: Arc<str>,
    kind: Form,
    name: String,
    /// Empty unless the value is a number whose type can be spelt.
    r#type: String,
    named: String,
    sign: usize,
    children: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    Variable,
    Memory,
    Constant,
    Literal,
    Convert,
    Operator,
    /// `a += b`
    Update,
    Own,
    System,
    Foreign,
    Other,
}

/// `spots.go`, compiled for the host when it is first needed.
#[derive(Default)]
pub struct Lister(Mutex<Option<TempDir>>);

impl Lister {
    fn program(&self, go: &Invocation, side: &Side) -> Step<PathBuf> {
        let mut built = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if built.is_none() {
            let dir = side.monitor().scratch().directory("spots")?;
            std::fs::write(dir.path().join("spots.go"), include_str!("spots.go"))?;
            side.ask(&Invocation {
                program: go.program.clone(),
                args: ["build", "-ldflags=-s -w", "spots.go"].map(OsString::from).into(),
                dir: dir.path().into(),
                env: ["GOARCH", "GOOS", "GOFLAGS"].map(|name| (name.into(), "".into())).into(),
            })?;
            *built = Some(dir);
        }
        Ok(built.as_ref().expect("it was just built").path().join("spots"))
    }

    pub fn files(&self, side: &Side) -> Step<Vec<File>> {
        let Some(go) = &side.seen.go else { return Ok(Vec::new()) };
        let words = Vec::from_iter(
            go.args.iter().filter_map(|arg| arg.to_str()).flat_map(|arg| arg.splitn(2, '=')),
        );
        let tags = words.windows(2).find(|pair| pair[0].trim_start_matches('-') == "tags");
        let tags = tags.map_or("", |pair| pair[1]);
        let listed = side.ask(&Invocation {
            program: self.program(go, side)?,
            args: vec![side.root.clone().into(), go.program.clone().into(), tags.into()],
            ..go.clone()
        })?;
        let mut files: Vec<File> = serde_json::from_slice(&listed)
            .map_err(|cause| Error::new(format!("cannot list the Go expressions: {cause}")))?;
        files.retain(|file| file.path.canonicalize().is_ok_and(|real| real == file.path));
        Ok(files)
    }
}

impl File {
    /// `number` is this file's alone.
    pub fn rewrite(&self, number: usize, side: &Side, marker: &mut Marker) -> Step<Vec<u8>> {
        let text = side.original(&self.path)?;
        let file = self.path.strip_prefix(&side.root).unwrap_or(&self.path).into();
        let (edits, types) = (Edits::default(), BTreeSet::new());
        let mut wrapper = Wrapper { text: &text, file, number, marker, edits, types };
        for node in &self.nodes {
            wrapper.wrap(node, Form::Other);
        }
        let Wrapper { mut edits, types, .. } = wrapper;
        if let (Mode::Trace(trace), false) = (marker.mode, types.is_empty()) {
            edits.insert(self.clause, r#"; import (__syscall "syscall"; __unsafe "unsafe")"#);
            let mut recorder = super::recorder(include_str!("recorder.go.txt"), trace);
            if types.contains(ANY) {
                edits.insert(self.clause, r#"; import __reflect "reflect""#);
                recorder += include_str!("generic.go.txt");
            }
            for ty in types.iter().filter(|ty| ty.contains("int")) {
                let class = if ty.starts_with('u') { 64 } else { 32 };
                recorder += &format!(
                    "//go:noinline\nfunc __{ty}@(spot uint32, value {ty}) {ty} {{ return {ty}(__event@(spot<<8|{class}+uint32(__unsafe.Sizeof(value)), uint64(value))) }}\n"
                );
            }
            edits.insert(text.len(), recorder.replace('@', &format!("_{number}")));
        }
        Ok(edits.apply(&text))
    }
}

struct Wrapper<'a, 'm> {
    text: &'a [u8],
    file: Arc<Path>,
    number: usize,
    marker: &'a mut Marker<'m>,
    edits: Edits,
    /// Those that the recorder needs a function for.
    types: BTreeSet<String>,
}

impl Wrapper<'_, '_> {
    fn text(&self, node: &Node) -> String {
        String::from_utf8_lossy(&self.text[node.start..node.end]).into_owned()
    }

    fn wrap(&mut self, node: &Node, parent: Form) -> Operand {
        if node.kind == Form::Literal && parent != Form::Other {
            return Operand::constant(&self.text(node));
        }
        if let (Form::Update, [variable, change]) = (node.kind, &node.children[..]) {
            self.update(node, variable, change);
            return Operand::Untraced;
        }
        let opening = self.edits.reserve(node.start);
        let operands = node.children.iter().map(|child| self.wrap(child, node.kind)).collect();
        let (operand, [before, after]) = self.spot(node, operands);
        self.edits.fill(opening, before);
        self.edits.insert(node.end, after);
        operand
    }

    /// Writes `a += b` as `a = a + (b)`.
    fn update(&mut self, node: &Node, variable: &Node, change: &Node) {
        let (old, [before_old, after_old]) = self.spot(variable, Vec::new());
        let change = self.wrap(change, node.kind);
        let (_, [before, after]) = self.spot(node, vec![old, change]);
        if !before.is_empty() {
            let (variable, sign) = (self.text(variable), &node.name);
            let text = format!("= {before}{before_old}{variable}{after_old} {sign} (");
            self.edits.replace(node.sign..node.sign + sign.len() + 1, text);
            self.edits.insert(node.end, format!("){after}"));
        }
    }

    /// Gives the text that goes before the expression and after it.
    fn spot(&mut self, node: &Node, operands: Vec<Operand>) -> (Operand, [String; 2]) {
        let (name, ty) = (node.name.clone(), &node.r#type);
        let kind = match node.kind {
            Form::Constant | Form::Literal if ty.is_empty() => {
                return (Operand::Fixed, Default::default());
            }
            _ if ty.is_empty() => return (Operand::Untraced, Default::default()),
            Form::Variable => Kind::Variable,
            Form::Memory | Form::Other => Kind::Memory,
            Form::Constant | Form::Literal => Kind::Constant,
            Form::Convert => Kind::Convert,
            Form::Operator | Form::Update => Kind::Operator(name),
            Form::Own => Kind::Call(name, Callee::ByName),
            Form::System => Kind::Call(name, Callee::System),
            Form::Foreign => Kind::Call(name, Callee::Foreign),
        };
        let line =
            Line { file: self.file.clone(), number: node.line, function: node.function.clone() };
        let is_barred = self.marker.barred.has(&line);
        let id = self
            .marker
            .add(Spot { operands, ..Spot::new(line, Language::Go, kind, self.text(node)) });
        let (named, number) = (&node.named, self.number);
        let around = match self.marker.mode {
            _ if is_barred => Default::default(),
            Mode::Trace(_) => {
                self.types.insert(ty.clone());
                if named.is_empty() {
                    [format!("__{ty}_{number}({id}, "), ")".into()]
                } else if ty == ANY {
                    [format!("__{ty}_{number}[{named}]({id}, "), ")".into()]
                } else {
                    [format!("{named}(__{ty}_{number}({id}, {ty}("), ")))".into()]
                }
            }
            // A conversion rounds, so the compiler may not fuse across it.
            Mode::Settle(spots) if spots.contains(&id) => {
                [format!("{}(", if named.is_empty() { ty } else { named }), ")".into()]
            }
            _ => Default::default(),
        };
        (Operand::Spot(id), around)
    }
}
