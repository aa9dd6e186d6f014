//! Compiles a kernel again as a device function, behind a generated entry point that fixes arguments or skips blocks.

use std::ops::RangeInclusive;

use serde_json::json;

use super::{Arg, Kernel};
use crate::compile::signature::bare_name;
use crate::compile::source::lexer::{closing, tokenize};
use crate::{Error, Result, Template};

impl Kernel {
    /// Compiles a copy in which the arguments at the given positions, counted from 0, are compile-time constants.
    ///
    /// They must be numbers or structs, and are checked as a launch checks them. The copy is called
    /// `NAME_specialized` and takes the other arguments, in their order. It is cached like any source. It lives in a
    /// module of its own, whose globals start with the values that this module's have now.
    ///
    /// ```no_run
    /// # fn demo(axpy: &kernsmith_runtime::Kernel) -> kernsmith_runtime::Result<()> {
    /// // axpy(const float* x, float* y, float a, int n) becomes a kernel of x and y.
    /// let doubling = axpy.specialize([(2, 2.0f32.into()), (3, 4096i32.into())])?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn specialize<'a>(&self, fixed: impl IntoIterator<Item = (usize, Arg<'a>)>) -> Result<Kernel> {
        let (signature, mut values) = (self.signature(), vec![None; self.signature().params().len()]);
        for (index, arg) in fixed {
            let reason = match signature.params().get(index) {
                None => "does not exist",
                Some(param) if param.is_pointer() => "is a pointer; only numbers and structs can be fixed",
                Some(_) if values[index].is_some() => "is given twice",
                Some(_) => {
                    values[index] = Some(self.bytes_of(index, &arg)?);
                    continue;
                }
            };
            let reason = format!("position {index} of `{signature}`, counting from 0, {reason}");
            return Err(Error::Unsupported { operation: "specialize a kernel", reason });
        }
        self.behind_entry("specialized", &values, None)
    }

    /// A copy whose blocks return at once unless their number, counting along x first, is in `blocks`.
    pub(crate) fn only_blocks(&self, blocks: &[RangeInclusive<u64>]) -> Result<Kernel> {
        self.behind_entry("in_blocks", &vec![None; self.signature().params().len()], Some(blocks))
    }

    fn behind_entry(
        &self,
        suffix: &str,
        fixed: &[Option<Vec<u8>>],
        blocks: Option<&[RangeInclusive<u64>]>,
    ) -> Result<Kernel> {
        let (original, mut unit) = (self.module(), self.module().compiled().unit.clone());
        let mut name = format!("{}_{suffix}", bare_name(self.signature().name()));
        while unit.files().any(|file| file.text.contains(&name)) {
            name.push('_');
        }
        // A parameter keeps its name, for messages, unless it would hide something that the call needs.
        let kernel = kernel_expression(self.signature().name());
        let is_free = |name: &String| !tokenize(&kernel).iter().any(|token| token.text == name);
        let names = self.parameter_names().into_iter().enumerate();
        let names: Vec<_> =
            names.map(|(index, it)| it.filter(is_free).unwrap_or(format!("ks_arg{index}"))).collect();
        let open = (0..fixed.len()).filter(|&index| fixed[index].is_none());
        let attributes = self.function().entry_attributes();
        let entry = Template::new("entry.cu.j2", include_str!("entry.cu.j2"))?.render(json!({
            "name": name,
            "kernel": kernel,
            "attributes": attributes,
            "declarations": open.map(|index| format!("{name}_type{index} {}", names[index])).collect::<Vec<_>>(),
            "params": names.iter().zip(fixed).map(|(name, bytes)| json!({"name": name, "bytes": bytes})).collect::<Vec<_>>(),
            "blocks": blocks.map(|all| all.iter().filter(|it| !it.is_empty()).map(|it| [it.start(), it.end()]).collect::<Vec<_>>()),
        }))?;

        let files = std::iter::once(&mut unit.main).chain(&mut unit.headers).map(|file| &mut file.text);
        for text in files.chain(unit.defines.iter_mut().map(|(_, value)| value)) {
            *text = as_device_functions(text);
        }
        unit.main.text += &entry.text().replace("kernsmith_entry", &format!("{name}_types"));
        unit.source = unit.source.with_text(unit.main.text.clone());
        unit.exports.clear();
        let module = self.device().load(unit)?;
        for info in module.compiled().artifact.globals.iter().filter(|info| info.is_data()) {
            if let Ok(global) = original.global(&info.name) {
                module.global(&info.name)?.write_bytes(&global.read_bytes()?)?;
            }
        }
        module.kernel(&name)
    }
}

/// The C++ that names a kernel. An overloaded one is listed with its parameters, and needs a cast.
pub fn kernel_expression(kernel: &str) -> String {
    match kernel
        .split_once('(')
        .filter(|(name, _)| kernel.ends_with(')') && !name.is_empty() && !name.starts_with("static_cast"))
    {
        Some((name, parameters)) => format!("static_cast<void (*)({parameters}>({name})"),
        None => kernel.to_owned(),
    }
}

/// Makes every kernel a device function, in macros too, and keeps each token on its line.
fn as_device_functions(text: &str) -> String {
    let (tokens, mut changed) = (tokenize(text), text.to_owned());
    for (index, token) in tokens.iter().enumerate().rev() {
        let is_called = tokens.get(index + 1).is_some_and(|next| next.text == "(");
        let is_named_by_directive = index > 1 && tokens[index - 2].text == "#";
        let last = match token.text {
            _ if is_named_by_directive => continue,
            "__global__" => {
                changed.replace_range(token.offset..token.end(), "__device__");
                continue;
            }
            "__grid_constant__" => index,
            "__launch_bounds__" | "__maxnreg__" if is_called => closing(&tokens, index + 1),
            _ => continue,
        };
        for blanked in &tokens[index..=last] {
            changed.replace_range(blanked.offset..blanked.end(), &" ".repeat(blanked.text.len()));
        }
    }
    changed
}
