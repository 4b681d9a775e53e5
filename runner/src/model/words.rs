//! Numbers put into words, for the messages of every stage.

/// `5,156`
pub fn number(n: u64) -> String {
    indicatif::HumanCount(n).to_string()
}

/// `1 case`, `5,156 cases`
pub fn count(n: u64, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", number(n), if n == 1 { "" } else { ending })
}
