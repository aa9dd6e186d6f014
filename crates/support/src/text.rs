//! Small changes to text that several crates make.

use std::fmt::Display;

/// `1 state` or `12 states`.
pub fn counted(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `text` with a space in place of each comment of C++.
pub fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = [text.find("//"), text.find("/*")].into_iter().flatten().min() {
        let (before, comment) = text.split_at(start);
        let end = if comment.starts_with("//") { "\n" } else { "*/" };
        kept.extend([before, " "]);
        text = comment[2..].split_once(end).map_or("", |(_, after)| after);
    }
    kept + text
}
