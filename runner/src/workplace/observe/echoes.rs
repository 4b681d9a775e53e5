//! Tells output that is only the shell's own words, as where `tail -1` keeps a script's last `echo`.

use super::seen::Seen;
use super::tools::Purpose;
use crate::process::trace::Exec;
use memchr::memmem::find;
use std::fs;
use std::path::PathBuf;

impl Seen {
    pub(super) fn note_shell_text(&mut self, exec: &Exec, purpose: &Purpose) {
        if purpose.is_shell || ["echo", "printf"].contains(&&*purpose.names[0]) {
            self.shell_words.extend(exec.arguments.iter().skip(1).cloned());
        }
        if purpose.is_shell || !purpose.names[1].is_empty() {
            let script = exec.arguments.get(1).filter(|_| !purpose.names[1].is_empty());
            self.scripts.insert(script.map_or(exec.file.clone(), |it| exec.directory.join(it)));
        }
    }

    /// Whether each word of `printed` stands in a line or a script and in none of the target's programs,
    /// and no comparison of their output is behind it.
    pub fn has_only_echoed(&self, printed: &str) -> bool {
        // An expected result that the program has just written is none.
        let is_own = |file: &PathBuf| file.ends_with("-") || self.reads.holds_output(file);
        let is_judged = self.nodes.iter().map(|it| &it.purpose).any(|it| {
            it.is_comparing
                && (it.has_reference || it.compared.len() != 2 || !it.compared.iter().all(is_own))
        });
        let is_direct =
            self.nodes.iter().any(|it| it.is_targets() && it.streams[1] == self.channels[0]);
        if is_judged || is_direct {
            return false;
        }
        let mut texts = Vec::from_iter(self.scripts.iter().flat_map(fs::read));
        texts.extend(self.shell_words.iter().map(|it| it.as_encoded_bytes().to_vec()));
        let split = |byte: &u8| !byte.is_ascii_alphanumeric();
        let is_shells = |word: &[u8]| texts.iter().any(|it| it.split(split).any(|it| it == word));
        let words = Vec::from_iter(printed.as_bytes().split(split).filter(|it| !it.is_empty()));
        // Any program has each pair of letters somewhere, so a short word is sought as a string of C's.
        let has = |code: &[u8], word: &[u8]| match word.len() {
            ..3 => [0, b'\n', b' ']
                .iter()
                .any(|&end| find(code, &[&[0], word, &[end]].concat()).is_some()),
            _ => find(code, word).is_some(),
        };
        let has_none = |code: Vec<u8>| words.iter().all(|word| !has(&code, word));
        !words.is_empty()
            && words.iter().all(|word| is_shells(word))
            && self.programs().all(|it| fs::read(it).is_ok_and(has_none))
    }
}
