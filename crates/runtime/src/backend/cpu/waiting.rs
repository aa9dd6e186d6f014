//! Finds the kernels whose threads all wait for others, so that they are compiled once and not also into a loop.
//!
//! That loop ends at a block's first wait. A wrong guess here would only cost time.

use std::collections::HashSet;

use crate::compile::source::lexer::{Token, closing};

/// The plain names of the kernels whose own body has a barrier or a shuffle outside any branch.
pub(super) fn kernels<'a>(tokens: &[Token<'a>]) -> HashSet<&'a str> {
    let of_kernel = |keyword: usize| {
        let head = &tokens[keyword..];
        let open = head.iter().position(|token| matches!(token.text, "{" | ";"))?;
        let name = head[..open].windows(2).find(|pair| pair[1].text == "(")?[0].text;
        (head[open].text == "{" && always_waits(&head[open..=closing(head, open)])).then_some(name)
    };
    (0..tokens.len()).filter(|&at| tokens[at].text == "__global__").filter_map(of_kernel).collect()
}

fn always_waits(body: &[Token]) -> bool {
    let (mut at, mut is_in_branch) = (0, false);
    while let Some(token) = body.get(at) {
        match token.text {
            "if" | "else" | "switch" | "?" => is_in_branch = true,
            "(" if is_in_branch => at = closing(body, at),
            "{" if is_in_branch => (at, is_in_branch) = (closing(body, at), false),
            ";" => is_in_branch = false,
            word if !is_in_branch
                && ["__syncthreads", "__syncwarp", "__shfl_"].iter().any(|it| word.starts_with(it)) =>
            {
                return true;
            }
            _ => {}
        }
        at += 1;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::source::lexer::tokenize;

    #[test]
    fn a_wait_in_a_branch_does_not_count() {
        let text = "__global__ void declared();
            __global__ void looped() { if (a) { b(); } for (;;) { x += __shfl_xor_sync(m, x, 1); } }
            __global__ void branched() { if (a) for (;;) __syncthreads(); else { b(); __syncwarp(); } }";
        assert_eq!(kernels(&tokenize(text)), HashSet::from(["looped"]));
    }
}
