//! Tells output that is only the shell's own words, as where `tail -1` keeps a script's last `echo`.

use super::seen::Seen;
use super::tools::Purpose;
use crate::process::trace::Exec;
use memchr::memmem::find;
use std::fs;

impl Seen {
    pub(super) fn note_shell_text(&mut self, exec: &Exec, purpose: &Purpose) {
        if purpose.is_shell || ["echo", "printf"].contains(&&*purpose.names[0]) {
            self.shell_words.extend(exec.arguments.iter().skip(1).cloned());
        }
        if purpose.is_shell {
            let script = exec.arguments.get(1).filter(|_| !purpose.names[1].is_empty());
            self.scripts.insert(script.map_or(exec.file.clone(), |it| exec.directory.join(it)));
        }
    }

    /// Whether each word of `printed` stands in a line or a script and in none of the target's programs,
    /// and no comparison of their output is behind it.
    pub fn has_only_echoed(&self, printed: &str) -> bool {
        let is_judged = self.nodes.iter().any(|it| it.purpose.is_comparing);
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
        let has_none = |code: Vec<u8>| words.iter().all(|word| find(&code, word).is_none());
        !words.is_empty()
            && words.iter().all(|word| is_shells(word))
            && self.programs().all(|it| fs::read(it).is_ok_and(has_none))
    }
}
