//! Where a workflow installs the runner from. It is never a name in a registry, which anyone might own.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Git { url: String, revision: Option<String> },
    Archive { url: String, sha256: Option<String> },
}

impl Origin {
    /// `ci/release` tells a binary its archive, and `build.rs` finds its repository.
    pub fn of_this_binary() -> Option<Self> {
        option_env!("RUNNER_ARCHIVE").or(option_env!("RUNNER_REPOSITORY"))?.parse().ok()
    }

    /// Gives a repository with no revision that of this binary, if that is where it came from.
    pub fn pinned_like(self, own: Option<Self>) -> Self {
        let plain = |url: &str| url.trim_end_matches('/').trim_end_matches(".git").to_owned();
        match (self, own) {
            (Self::Git { url, revision: None }, Some(Self::Git { url: own, revision }))
                if plain(&url) == plain(&own) =>
            {
                Self::Git { url, revision }
            }
            (given, _) => given,
        }
    }
}

/// `URL`, `URL#REVISION` or `ARCHIVE#SHA256`. What it accepts is plain text to YAML and to a shell.
impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let text = text.strip_prefix("git+").unwrap_or(text);
        let (url, pin) = text.split_once('#').map_or((text, None), |(url, pin)| (url, Some(pin)));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/@%+=".contains(c);
        if let Some(odd) = [url, pin.unwrap_or_default()].concat().chars().find(|&c| !is_plain(c)) {
            return Err(format!("it may not hold {odd:?}"));
        }
        // Cargo does not read Git's short form for SSH, `git@host:path`.
        let url = match url.split_once(':') {
            Some((host, path)) if host.contains('@') && !host.contains('/') => {
                format!("ssh://{host}/{path}")
            }
            _ => url.to_owned(),
        };
        let is_known = |(scheme, rest): &(&str, &str)| {
            ["https", "http", "ssh", "git", "file"].contains(scheme) && !rest.is_empty()
        };
        let Some((scheme, rest)) = url.split_once("://").filter(is_known) else {
            return Err("expected the URL of a Git repository or of a release archive, such as https://HOST/OWNER/runner".to_owned());
        };
        if scheme.starts_with("http") && rest.split('/').next().is_some_and(|it| it.contains('@')) {
            return Err("it has a user or a token, which the workflow would publish".to_owned());
        }
        if [".zip", ".tar.xz", ".sha256"].iter().any(|end| url.ends_with(end)) {
            return Err("a release archive ends in .tar.gz".to_owned());
        }
        if !url.ends_with(".tar.gz") && !url.ends_with(".tgz") {
            return match pin {
                Some(pin) if !pin.starts_with(char::is_alphanumeric) => {
                    Err("expected a commit or a tag after `#`".to_owned())
                }
                _ => Ok(Self::Git { url, revision: pin.map(str::to_owned) }),
            };
        }
        match pin.map(|pin| pin.trim_start_matches("sha256=").to_ascii_lowercase()) {
            Some(sum) if sum.len() != 64 || !sum.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Err("expected the 64 digits of the archive's SHA-256 after `#`".to_owned())
            }
            sha256 => Ok(Self::Archive { url, sha256 }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_binarys_own_repository_gets_its_revision() {
        let read = |text: &str| text.parse::<Origin>().unwrap();
        let pinned = |text| read(text).pinned_like(Some(read("https://a.example/r.git#abc")));
        assert_eq!(pinned("https://a.example/r"), read("https://a.example/r#abc"));
        assert_eq!(pinned("https://a.example/r#v1"), read("https://a.example/r#v1"));
        assert_eq!(pinned("git@b.example:r"), read("ssh://git@b.example/r"));
    }
}
