//! The check on every name that goes into generated code.

use crate::{Error, Result};

const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t \
    char32_t class compl const const_cast constexpr continue decltype default delete do double dynamic_cast \
    else enum explicit export extern false float for friend goto if inline int long mutable namespace new \
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast return \
    short signed sizeof static static_assert static_cast struct switch template this thread_local throw true \
    try typedef typeid typename union unsigned using virtual void volatile wchar_t while xor xor_eq";

/// Refuses a name that is not spelled as a C identifier. Enough for one that is only ever part of a longer name.
pub(crate) fn check_spelling(what: &'static str, name: &str) -> Result<()> {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Ok(());
    }
    Err(Error::invalid(what, name, "it is not a C identifier (letters, digits and `_`, with no digit first)"))
}

/// Refuses a name that C++ code cannot declare.
pub(crate) fn check(what: &'static str, name: &str) -> Result<()> {
    if KEYWORDS.split(' ').any(|keyword| keyword == name) {
        return Err(Error::invalid(what, name, "it is a C++ keyword, not a C identifier"));
    }
    check_spelling(what, name)
}
