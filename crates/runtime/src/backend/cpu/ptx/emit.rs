//! Writes the C++ function for one statement. Every register is a `u64` of raw bits, which each instruction reads as its type.

use std::fmt::Write;

use super::parse::{Instruction, Item};
use super::table::{Opcode, SPECIAL_REGISTERS};

/// An error is the feature that the CPU lacks.
type Result<T> = std::result::Result<T, String>;

/// The function `name`, which takes an operand for each of `constraints`.
pub(super) fn function(name: &str, constraints: &[&str], items: &[Item]) -> Result<String> {
    // An instruction that is skipped leaves its output as it was.
    let may_skip = items.iter().any(|item| match item {
        Item::Instruction(instruction) => instruction.guard.is_some(),
        other => matches!(other, Item::Label(_)),
    });
    let mut writer = Writer { items, registers: Vec::new(), variables: String::new(), count: 0 };
    let (mut types, mut parameters, mut results) = (String::new(), String::new(), String::new());
    for (number, constraint) in constraints.iter().enumerate() {
        let value = match constraint.trim_start_matches(['=', '+', '&']) {
            "f" => format!("to_bits(float(operand{number}))"),
            "d" => format!("to_bits(double(operand{number}))"),
            "r" => format!("to_word(operand{number})"),
            "c" | "h" | "l" | "n" => format!("to_bits(operand{number})"),
            _ => return Err(format!("the `asm` constraint `{constraint}`")),
        };
        let is_output = constraint.starts_with(['=', '+']);
        let is_unset = constraint.starts_with('=') && !may_skip;
        let variable = writer.declare(format!("%{number}"), false, if is_unset { "0" } else { &value });
        let _ = write!(types, "class T{number}, ");
        let _ = write!(parameters, "T{number}{} operand{number}, ", if is_output { "&" } else { "" });
        if is_output {
            let _ = writeln!(results, "    set_bits(operand{number}, {variable});");
        }
    }
    let (mut body, mut scopes) = (String::new(), Vec::new());
    for (at, item) in items.iter().enumerate() {
        match item {
            Item::Open => scopes.push(writer.registers.len()),
            Item::Close => writer.registers.truncate(scopes.pop().ok_or(SPLIT_BLOCK)?),
            Item::Register { name, is_predicate } => drop(writer.declare(name.clone(), *is_predicate, "0")),
            Item::Label(name) => {
                writer.label(name)?;
                let _ = writeln!(body, "label{at}:;");
            }
            Item::Instruction(instruction) => body += &writer.instruction(instruction)?,
        }
    }
    if !scopes.is_empty() {
        return Err(SPLIT_BLOCK.into());
    }
    let variables = writer.variables;
    Ok(format!(
        "template <{types}int = 0> inline void {name}({parameters}KERNSMITH_SITE) {{\n{variables}{body}{results}}}\n\n"
    ))
}

const SPLIT_BLOCK: &str = "a PTX block that spans several `asm` statements";

struct Register {
    name: String,
    variable: String,
    is_predicate: bool,
}

struct Writer<'a> {
    items: &'a [Item],
    /// Those in scope, innermost last.
    registers: Vec<Register>,
    /// The definitions of all registers. They come first, so that a jump passes none.
    variables: String,
    count: usize,
}

impl Writer<'_> {
    fn declare(&mut self, name: String, is_predicate: bool, value: &str) -> String {
        let variable = format!("r{}", self.count);
        self.count += 1;
        let _ = writeln!(self.variables, "    u64 {variable} = {value};");
        self.registers.push(Register { name, variable: variable.clone(), is_predicate });
        variable
    }

    fn register(&self, name: &str) -> Option<&Register> {
        self.registers.iter().rfind(|register| register.name == name)
    }

    fn label(&self, name: &str) -> Result<usize> {
        let mut places =
            (0..self.items.len()).filter(|&at| matches!(&self.items[at], Item::Label(it) if it == name));
        let only = places.next().filter(|_| places.next().is_none());
        only.ok_or_else(|| format!("the PTX label `{name}`, which its statement does not define once,"))
    }

    fn instruction(&self, instruction: &Instruction) -> Result<String> {
        let mut operands: Vec<_> = instruction.operands.iter().map(String::as_str).collect();
        let mut text = instruction.opcode.clone();
        if let Some(rest) = text.strip_prefix("red.") {
            text = format!("atom.{rest}");
            operands.insert(0, "_");
        }
        if text.contains(".L2::cache_hint") {
            operands.pop();
        }
        let code = if let ("bra" | "bra.uni", [target]) = (text.as_str(), &operands[..]) {
            format!("goto label{};", self.label(target)?)
        } else {
            let opcode = Opcode::new(&text);
            let mut rows = opcode.rows().peekable();
            let fault = if rows.peek().is_some() { " with these operands" } else { "" };
            let row = rows.find(|row| self.fits(row.2, &operands));
            let row = row.ok_or_else(|| format!("the PTX instruction `{}`{fault}", instruction.opcode))?;
            self.operation(&opcode, row.2, row.3, &operands)?
        };
        let guard = match &instruction.guard {
            Some(predicate) => format!("if ({}) ", self.bits(predicate, "pred")?),
            None => String::new(),
        };
        Ok(format!("    // {}\n    {guard}{{ {code} }}\n", instruction.opcode))
    }

    fn fits(&self, kinds: &str, operands: &[&str]) -> bool {
        let kinds = kinds.trim_start_matches('_');
        let is_predicate = |operand: &str| {
            let name = operand.trim_start_matches('!').split('|').next().unwrap_or_default();
            name == "_" || self.register(name).is_some_and(|it| it.is_predicate)
        };
        kinds.len() == operands.len()
            && kinds.chars().zip(operands).all(|(kind, operand)| match kind {
                'A' | 'G' => operand.starts_with('['),
                'P' => is_predicate(operand),
                _ => !operand.starts_with('[') && (kind == 'V' || elements(operand).count() == 1),
            })
    }

    fn operation(&self, opcode: &Opcode, kinds: &str, formula: &str, operands: &[&str]) -> Result<String> {
        let (target_kind, source_kinds) = kinds.split_at(1);
        let (target, sources) = operands.split_at(usize::from(target_kind != "_"));
        let (target, flag) = target.first().map_or(("_", "_"), |it| it.split_once('|').unwrap_or((it, "_")));
        let type_at = |at: usize| opcode.types.get(at).copied().unwrap_or("b64");
        let is_pair = type_at(0).ends_with("x2") && !matches!(target_kind, "V" | "_");
        // The name of an operand's type in C++, and in PTX.
        let type_of = |kind| match kind {
            'T' => ("T", type_at(0)),
            'S' => ("S", type_at(1)),
            'R' => ("R", type_at(2)),
            'W' => ("Wide<T>", "b64"),
            'U' => ("u32", "u32"),
            'P' => ("pred", "pred"),
            _ => ("u64", type_at(0)),
        };
        let flush = if opcode.has("ftz") { ", true" } else { "" };

        let mut code = String::new();
        for ((kind, source), name) in source_kinds.chars().zip(sources).zip("abcef".chars()) {
            let (cpp, ptx) = type_of(kind);
            let _ = match kind {
                'V' => {
                    let ptx = if opcode.types.len() == 4 && name != 'c' { type_at(1) } else { ptx };
                    let values: Vec<_> =
                        elements(source).map(|it| self.bits(it, ptx)).collect::<Result<_>>()?;
                    write!(code, "const u64 {name}[] = {{{}}}; ", values.join(", "))
                }
                'A' | 'G' => {
                    let is_shared = kind == 'A' && opcode.modifiers.iter().any(|it| it.starts_with("shared"));
                    let (space, offset) = (
                        if is_shared { "shared" } else { "global" },
                        if is_pair { " + 2 * part" } else { "" },
                    );
                    write!(code, "char* const {name} = {space}({}){offset}; ", self.address(source)?)
                }
                _ => {
                    let shift = if is_pair { format!(" >> part * width<{cpp}>") } else { String::new() };
                    write!(
                        code,
                        "const auto {name} = read<{cpp}{flush}>({}{shift}); ",
                        self.bits(source, ptx)?
                    )
                }
            };
        }

        let mut value = opcode.fill(formula);
        if target_kind == "V" {
            let _ = write!(code, "u64 d[{}]; {value};", elements(target).count());
            for (at, element) in elements(target).enumerate() {
                code += &self.assign(element, &format!("d[{at}]"))?;
            }
        } else if target_kind == "_" {
            let _ = write!(code, "{value};");
        } else {
            if type_at(0).starts_with(['f', 'e']) || type_at(0).starts_with("bf") {
                for limit in ["sat", "relu"].into_iter().filter(|it| opcode.has(it)) {
                    value = format!("{limit}({value})");
                }
            }
            value =
                format!("write<{}{flush}>({value})", type_of(target_kind.chars().next().unwrap_or('B')).0);
            code = if is_pair {
                let half = format!("d |= ({value} & low_bits(width<T>)) << part * width<T>;");
                format!("u64 d = 0; for (int part = 0; part < 2; ++part) {{ {code}{half} }}")
            } else {
                format!("{code}const u64 d = {value};")
            };
            code += &self.assign(elements(target).next().unwrap_or(target), "d")?;
        }
        let releases = opcode.has("release") || opcode.has("acq_rel");
        let mut start = String::from(if releases { "note_release(); " } else { "" });
        for (name, ptx) in "TSRQ".chars().zip(&opcode.types) {
            let _ = write!(start, "using {name} = {}; ", ptx.trim_end_matches("x2"));
        }
        if !opcode.types.is_empty() {
            start += "using V = Value<T>; ";
        }
        Ok(format!("{start}bool p = false; {code}{}", self.assign(flag, "p")?))
    }

    fn assign(&self, target: &str, value: &str) -> Result<String> {
        match self.register(target) {
            Some(register) => Ok(format!(" {} = {value};", register.variable)),
            None if target == "_" => Ok(String::new()),
            None => Err(unknown(target)),
        }
    }

    /// The value of `[register+offset]`.
    fn address(&self, operand: &str) -> Result<String> {
        let sum = operand.trim_matches(['[', ']']).replace('-', "+-");
        let product = |term: &str| {
            Ok(term.split('*').map(|it| self.bits(it, "u64")).collect::<Result<Vec<_>>>()?.join(" * "))
        };
        Ok(sum.split('+').filter(|it| !it.is_empty()).map(product).collect::<Result<Vec<_>>>()?.join(" + "))
    }

    /// The raw bits of a register, or of a number that is to be read as the PTX type `kind`.
    fn bits(&self, operand: &str, kind: &str) -> Result<String> {
        let operand = operand.trim_matches(['{', '}', '(', ')']);
        if let Some(register) = self.register(operand) {
            return Ok(register.variable.clone());
        } else if let Some(bits) = literal(operand, kind) {
            return Ok(format!("{bits:#x}ull"));
        } else if let Some(rest) = operand.strip_prefix(['!', '-', '~']) {
            return Ok(format!("u64({}{})", &operand[..1], self.bits(rest, kind)?));
        }
        let (name, axis) = operand.split_at(operand.find('.').unwrap_or(operand.len()));
        let at = SPECIAL_REGISTERS.iter().position(|special| special.0 == name);
        let at = at.filter(|&at| if at < 4 { matches!(axis, ".x" | ".y" | ".z") } else { axis.is_empty() });
        at.map(|at| format!("u64({}{axis})", SPECIAL_REGISTERS[at].1)).ok_or_else(|| unknown(operand))
    }
}

fn unknown(operand: &str) -> String {
    format!("the PTX operand `{operand}`")
}

/// The registers of `{a,b}`, or one alone.
fn elements(operand: &str) -> impl Iterator<Item = &str> {
    operand.trim_matches(['{', '}']).split(',')
}

fn literal(text: &str, kind: &str) -> Option<u64> {
    let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let digits = digits.trim_end_matches('U').to_ascii_lowercase();
    let real = |value: f64| {
        let value = if is_negative { -value } else { value };
        if kind.ends_with("64") { value.to_bits() } else { (value as f32).to_bits().into() }
    };
    let whole = match digits.split_at_checked(2).unwrap_or_default() {
        ("0f", bits) if kind != "f64" && !is_negative => return u64::from_str_radix(bits, 16).ok(),
        ("0f", bits) => return Some(real(f32::from_bits(u32::from_str_radix(bits, 16).ok()?).into())),
        ("0d", bits) => return Some(real(f64::from_bits(u64::from_str_radix(bits, 16).ok()?))),
        ("0x", rest) => u64::from_str_radix(rest, 16).ok()?,
        ("0b", rest) => u64::from_str_radix(rest, 2).ok()?,
        _ if !digits.starts_with(|it: char| it.is_ascii_digit() || it == '.') => return None,
        _ if digits.contains(['.', 'e']) => return digits.parse().ok().map(real),
        _ => u64::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }).ok()?,
    };
    Some(match kind {
        "f32" | "f64" => real(whole as f64),
        _ if is_negative => whole.wrapping_neg(),
        _ => whole,
    })
}
