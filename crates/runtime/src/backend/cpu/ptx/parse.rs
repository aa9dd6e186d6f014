//! Reads the PTX of one `asm` statement.

use kernsmith_support::text::without_comments;

/// One piece of a statement.
#[derive(Debug)]
pub(super) enum Item {
    Open,
    Close,
    Register { name: String, is_predicate: bool },
    Label(String),
    Instruction(Instruction),
}

#[derive(Debug)]
pub(super) struct Instruction {
    /// The predicate after `@`, with its `!`.
    pub guard: Option<String>,
    /// Such as `ld.global.v2.f32`.
    pub opcode: String,
    /// Each without spaces.
    pub operands: Vec<String>,
}

/// The most registers that one `name<count>` may declare.
const MOST_REGISTERS: usize = 1024;

/// The items of `template`, or the feature that the CPU lacks.
pub(super) fn items(template: &str) -> Result<Vec<Item>, String> {
    let text = without_comments(template).replace("%%", "%").replace("%=", "0");
    let (mut rest, mut items) = (text.as_str(), Vec::new());
    loop {
        rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == ';');
        let (word, after) = split_word(rest, "_$%");
        if rest.is_empty() {
            return Ok(items);
        } else if let Some(after) = rest.strip_prefix(['{', '}']) {
            items.push(if rest.starts_with('{') { Item::Open } else { Item::Close });
            rest = after;
        } else if let Some(after) = after.trim_start().strip_prefix(':') {
            items.push(Item::Label(word.into()));
            rest = after;
        } else {
            let (line, after) = rest.split_once(';').ok_or("assembly that is not PTX")?;
            if let Some(declaration) = line.strip_prefix(".reg") {
                items.extend(registers(declaration).ok_or(format!("the PTX declaration `{line}`"))?);
            } else if !line.starts_with(".pragma") {
                items.push(Item::Instruction(instruction(line)));
            }
            rest = after;
        }
    }
}

/// Splits after the leading letters, digits and `others`.
fn split_word<'a>(text: &'a str, others: &str) -> (&'a str, &'a str) {
    let text = text.trim_start();
    text.split_at(
        text.find(|it: char| !it.is_ascii_alphanumeric() && !others.contains(it)).unwrap_or(text.len()),
    )
}

/// The registers of a declaration such as `.b32 low, high, r<4>`.
fn registers(declaration: &str) -> Option<Vec<Item>> {
    let (kind, names) = split_word(declaration, ".");
    if kind.starts_with(".v") || kind == ".b128" {
        return None;
    }
    let register = |name| Item::Register { name, is_predicate: kind == ".pred" };
    let mut items = Vec::new();
    for name in names.split(',').map(str::trim) {
        if let Some((stem, count)) = name.split_once('<') {
            let count = count.strip_suffix('>')?.trim().parse().ok().filter(|&it| it <= MOST_REGISTERS)?;
            items.extend((0..count).map(|number: usize| register(format!("{}{number}", stem.trim()))));
        } else {
            items.push(register(name.into()));
        }
    }
    Some(items)
}

fn instruction(line: &str) -> Instruction {
    let guarded = line.strip_prefix('@').map(|rest| split_word(rest, "!_$%"));
    let (mut opcode, mut rest) = (String::new(), guarded.map_or(line, |it| it.1));
    // Spaces may stand before each dot.
    while opcode.is_empty() || rest.trim_start().starts_with('.') {
        let (word, after) = split_word(rest, "._:");
        opcode += if word.is_empty() { "?" } else { word };
        rest = after;
    }
    let packed: String = rest.split_whitespace().collect();
    let mut depth = 0;
    let operands = packed.split(|letter| {
        depth += i32::from("{[(".contains(letter)) - i32::from("}])".contains(letter));
        letter == ',' && depth == 0
    });
    let operands = operands.filter(|it| !it.is_empty()).map(String::from).collect();
    Instruction { guard: guarded.map(|it| it.0.into()), opcode, operands }
}
