//! The device code of a unit, and what the errors of one attempt to compile it say about the next.

mod explain;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::launches::{self, Launch};
use super::macros::Span;
use super::preprocess::{Choices, Preprocessed};
use super::prototypes::{self, Prototype};
use super::select::{Program, Selection, Side};
use super::{NOT_INSTALLED, PLATFORM, cut, headers, stand_in, unsupported};
use crate::compile::artifact::{Artifact, Refusal};
use crate::compile::refusals::Refused;
use crate::compile::source::Unit;
use crate::compile::source::include::includes;
use crate::compile::source::lexer::tokenize;
use crate::compile::source::outline::Form;
use crate::{CompileError, Diagnostic, Error, Location, Severity};

/// Gives the 64-bit types of `implicit.h` the meaning that they have in libcu++.
const LONG_LONG: &str = "#ifndef __INT64_TYPE__\n#define __INT64_TYPE__ long long\n#define __UINT64_TYPE__ unsigned long long\n#endif\n";

/// The device code of a unit, as a unit.
pub(crate) struct DeviceCode {
    /// Has the lines and columns of the original.
    pub unit: Unit,
    /// The definitions and includes that go before it.
    pub preamble: String,
}

/// What has been learnt about a unit.
pub(super) struct Excerpt<'a> {
    unit: &'a Unit,
    text: &'a Preprocessed<'a>,
    program: Program<'a>,
    launches: Vec<Launch<'a>>,
    /// Headers that the compiler did not find.
    pub missing: Vec<String>,
    /// Declarations that stayed only because their name was mentioned or as prototypes, and that did not compile.
    rejected: HashSet<usize>,
    /// Launched instances that did not compile, each with the reason.
    failed: HashMap<String, String>,
    /// Whether `int64_t` could not be `long`.
    needs_long_long: bool,
    /// Whether NVRTC could not work out a constant.
    needs_constexpr: bool,
    /// Device functions that this compiler cannot compile, by their numbers. Only a trap is left of each.
    refused: BTreeMap<usize, Refusal>,
    /// Names that device code calls and that the user gave only to host functions. It compiled without those.
    built_ins: HashSet<&'a str>,
}

impl<'a> Excerpt<'a> {
    pub fn new(unit: &'a Unit, text: &'a Preprocessed<'a>, program: Program<'a>) -> Self {
        let launches = launches::find(&program);
        Self {
            unit,
            text,
            program,
            launches,
            missing: Vec::new(),
            rejected: HashSet::new(),
            failed: HashMap::new(),
            needs_long_long: false,
            needs_constexpr: false,
            refused: BTreeMap::new(),
            built_ins: HashSet::new(),
        }
    }

    /// Whether it has device code or a `main`. The errors of any other text are better left as they are.
    pub fn is_program(&self) -> bool {
        self.program.sides.contains(&Side::Device) || self.program.by_name.contains_key("main")
    }

    pub fn has_failed_instances(&self) -> bool {
        !self.failed.is_empty()
    }

    /// The instances to export besides the user's.
    fn instances(&self) -> Vec<&str> {
        let words = |name| tokenize(name).iter().map(|token| token.text).collect::<Vec<_>>();
        let mut seen: HashSet<_> = self.unit.exports.iter().map(|name| words(name)).collect();
        let all = self.launches.iter().filter_map(|it| it.instance.as_deref());
        all.filter(|name| !self.failed.contains_key(*name) && seen.insert(words(name))).collect()
    }

    fn select<'s>(&'s self, exports: &'s [String]) -> Selection<'s> {
        // An export may name macros, whose expansion has not been seen.
        let words = exports.iter().flat_map(|name| tokenize(name)).map(|token| token.text);
        let mut wanted: Vec<_> = words.collect();
        if wanted.iter().any(|word| self.text.macro_names.contains(word)) {
            let values = self.unit.defines.iter().map(|(_, value)| value);
            let lines =
                self.unit.files().flat_map(|file| tokenize(&file.text)).filter(|token| token.directive);
            wanted.extend(lines.chain(values.flat_map(|value| tokenize(value))).map(|token| token.text));
        }
        self.program.select(wanted.into_iter(), &self.rejected)
    }

    fn stays(&self) -> Vec<bool> {
        let mut exports = self.unit.exports.clone();
        exports.extend(self.instances().into_iter().map(String::from));
        self.select(&exports).stays
    }

    fn prototypes(&self) -> Vec<Prototype> {
        prototypes::find(&self.program, &self.stays(), &self.rejected, &self.built_ins)
    }

    /// The next thing to compile, or `None` if that would be the unit as it is.
    pub fn device_code(&self) -> Option<DeviceCode> {
        let (mut unit, program) = (self.unit.clone(), &self.program);
        unit.exports.extend(self.instances().into_iter().map(String::from));
        let Selection { mut stays, mut words } = self.select(&unit.exports);
        let is_skipped =
            |name: &str| self.missing.iter().any(|it| it == name) || headers::is_for_host(name, &words);
        let skipped: Vec<_> =
            self.text.includes.iter().filter(|it| is_skipped(it.name)).map(|it| it.span).collect();
        // Without a sign of host code, what looks like it is more likely a mistake.
        if skipped.is_empty() && !program.has_host_function() {
            stays.fill(true);
            words = program.tokens.iter().map(|token| token.text).chain(words).collect();
        }
        let prototypes = prototypes::find(program, &stays, &self.rejected, &self.built_ins);
        let mut in_prototypes = HashSet::new();
        for prototype in &prototypes {
            prototype.needs.iter().for_each(|&at| stays[at] = true);
            in_prototypes.extend(self.words_of(prototype));
        }
        let emptied: Vec<_> = self.refused.keys().copied().filter(|&at| stays[at]).collect();
        let changes = cut::Changes {
            prototypes: &prototypes,
            emptied: &emptied,
            needs_constexpr: self.needs_constexpr,
        };
        let texts = cut::texts(self.unit, program, &self.text.spans, &stays, changes, &skipped);

        let platform = PLATFORM.lines().filter_map(|line| line.split(' ').next());
        words.extend(platform.filter(|name| self.unit.files().any(|file| file.text.contains(name))));
        let is_users =
            |name: &str| program.by_name.contains_key(name) || self.text.macro_names.contains(name);
        let mut preamble = headers::implicit_names(&(&words | &in_prototypes), is_users);
        if self.needs_long_long {
            preamble.insert_str(0, LONG_LONG);
        }
        if prototypes.iter().any(|it| it.text.contains(stand_in::RESULT)) {
            preamble += &format!("struct {};\n", stand_in::RESULT);
        }
        let kept = program.declarations.iter().zip(&stays).filter(|(_, stays)| **stays);
        let exports: Vec<_> = unit.exports.iter().map(|name| tokenize(name)).collect();
        let code =
            kept.map(|(it, _)| &program.tokens[it.tokens.clone()]).chain(exports.iter().map(Vec::as_slice));
        let triples = code.flat_map(|tokens| tokens.windows(3));
        let mut in_std: HashSet<_> =
            triples.filter(|it| (it[0].text, it[1].text) == ("std", "::")).map(|it| it[2].text).collect();
        in_std.retain(|name| words.contains(name));
        let indirect = if skipped.is_empty() { HashSet::new() } else { words };
        let indirect = headers::indirect_includes(&indirect, &in_std, is_users);
        // The user's include may come too late to replace a skipped one. CUDA's headers wait for it, since macros set them up.
        let is_included = |line: &&str| {
            (skipped.is_empty() || line.contains(".h"))
                && self.text.includes.iter().any(|it| *line == format!("#include <{}>", it.name))
        };
        preamble.extend(indirect.lines().filter(|line| !is_included(line)).flat_map(|line| [line, "\n"]));

        let is_same = preamble.is_empty()
            && unit.files().map(|file| &file.text).eq(&texts)
            && unit.exports == self.unit.exports;
        std::iter::once(&mut unit.main)
            .chain(&mut unit.headers)
            .zip(texts)
            .for_each(|(file, text)| file.text = text);
        (!is_same).then_some(DeviceCode { unit, preamble })
    }

    /// Notes each branch of an `#if` that we skipped and in which the compiler found an error, and says whether any is new.
    ///
    /// We cannot know the macros of the compiler's own headers.
    pub fn learn_branches(&self, error: &Error, choices: &mut Choices) -> bool {
        let Error::Compile(error) = error else { return false };
        let known = choices.len();
        for line in error.diagnostics.iter().filter_map(|it| self.line_at(it.location.as_ref()?)) {
            let holds_line = |it: &Span| it.file == line.file && it.start < line.start && line.end <= it.end;
            for (start, branch) in self.text.skipped.iter().filter(|(_, branch)| holds_line(branch)) {
                choices.entry((branch.file, *start)).or_insert(branch.start);
            }
        }
        choices.len() > known
    }

    /// Notes the device functions that `log` shows to be beyond this compiler, and says whether any is new.
    pub fn learn_unsupported(&mut self, log: &str) -> bool {
        unsupported::learn(self.unit, &self.program, &self.text.spans, log, &mut self.refused)
    }

    /// After a compile has succeeded, notes the host functions that may overload what it called. Says whether any is new.
    ///
    /// Declared from the start, they would turn each plain call of a host function into a less helpful error.
    pub fn learn_overloaded_built_ins(&mut self) -> bool {
        let (known, names) =
            (self.built_ins.len(), prototypes::called_host_names(&self.program, &self.stays()));
        self.built_ins.extend(names);
        self.built_ins.len() > known
    }

    /// Adds our warnings and refusals to what the compiler made.
    pub fn complete(&self, mut artifact: Artifact) -> Artifact {
        let refused = Refused::kernels(self.program.tokens, &self.program.declarations, &self.refused);
        for kernel in &mut artifact.kernels {
            kernel.refusal = refused.get(&kernel.name).or(kernel.refusal.take());
        }
        Artifact { log: self.warnings() + &artifact.log, ..artifact }
    }

    /// Notes a header of the user's that `log` calls missing, and says whether that was news.
    pub fn learn_missing_header(&mut self, log: &str) -> bool {
        let names = self.unit.files().flat_map(|file| includes(&file.text));
        let mut names = names.filter(|name| !self.missing.contains(name)).filter(|name| {
            let forms = [
                format!("open source file \"{name}\""),
                format!(" {name}: No such file"),
                format!("'{name}' file not found"),
                format!(" {name} {NOT_INSTALLED}"),
            ];
            forms.iter().any(|form| log.contains(form))
        });
        names.next().map(|name| self.missing.push(name)).is_some()
    }

    /// Gives up the instances that a failed compile blames, and says whether there were any.
    pub fn learn_failed_instances(&mut self, log: &str, messages: &[String]) -> bool {
        let (instances, mut blamed) = (self.instances(), HashMap::new());
        for launch in &self.launches {
            let Some(instance) = launch.instance.as_ref().filter(|it| instances.contains(&it.as_str()))
            else {
                continue;
            };
            let (name, words) = (launch.template, tokenize(instance));
            let is_lost = |message: &&String| {
                words.iter().any(|it| {
                    is_about_unknown(message, it.text) && !self.program.by_name.contains_key(it.text)
                })
            };
            // Compilers spell an instance in ways of their own, so all those of the template go together.
            let is_named = |line: &str| {
                let has = |after| line.contains(&format!("{name}{after}"));
                (line.contains("nstantiation of") && (has("<") || has("(")))
                    || (line.contains("ptxas") && has("I"))
            };
            let reason =
                messages.iter().find(is_lost).or(messages.first().filter(|_| log.lines().any(is_named)));
            blamed.extend(reason.map(|reason| (instance.clone(), reason.clone())));
        }
        let is_news = !blamed.is_empty();
        self.failed.extend(blamed);
        is_news
    }

    fn words_of(&self, prototype: &Prototype) -> Vec<&'a str> {
        let needs = prototype.needs.iter().map(|&at| self.program.declarations[at].tokens.clone());
        needs.chain([prototype.signature.clone()]).flat_map(|range| self.program.words(range)).collect()
    }

    /// Whether declaration `index` has a part on `line`.
    fn is_on(&self, index: usize, line: &Span) -> bool {
        let tokens = &self.program.declarations[index].tokens;
        let (first, last) = (self.text.spans[tokens.start], self.text.spans[tokens.end - 1]);
        line.file == first.file && line.start < last.end && first.start < line.end
    }

    /// Gives up the prototypes in which `error` lies, and says whether there were any.
    pub fn learn_rejected_prototypes(&mut self, error: &Error) -> bool {
        let Error::Compile(error) = error else { return false };
        let (prototypes, known) = (self.prototypes(), self.rejected.len());
        let errors = error.diagnostics.iter().filter(|it| it.severity == Severity::Error);
        let (mut blamed, mut explained) = (Vec::new(), HashSet::new());
        let is_of_call = |message: &str| is_about_call(message) || message.contains(stand_in::RESULT);
        for Diagnostic { message, location, .. } in errors.filter(|it| !is_of_call(&it.message)) {
            let Some(line) = location.as_ref().and_then(|place| self.line_at(place)) else { continue };
            let there = prototypes.iter().filter(|it| {
                !it.signature.is_empty()
                    && it.needs.iter().chain([&it.index]).any(|&at| self.is_on(at, &line))
            });
            // Several may share a line, and one mistake may give several errors.
            let (named, others): (Vec<_>, Vec<_>) =
                there.partition(|it| self.words_of(it).iter().any(|word| mentions(message, word)));
            if explained.insert((line.file, line.start)) {
                blamed.extend(if named.is_empty() { others } else { named }.iter().map(|it| it.index));
            }
        }
        self.rejected.extend(blamed);
        self.rejected.len() > known
    }

    /// Gives up the host's destructors and copy constructors, and says whether there were any.
    ///
    /// A kernel may take such a class by value, although device code cannot copy or destroy it.
    pub fn learn_passed_by_value(&mut self) -> bool {
        let (program, known) = (&self.program, self.rejected.len());
        let all = self.prototypes().into_iter().map(|it| it.index);
        self.rejected
            .extend(all.filter(|&at| prototypes::is_for_passing(program, &program.declarations[at])));
        self.rejected.len() > known
    }

    /// Notes that NVRTC may have met libcu++'s `int64_t` or a `long long` beside ours, and says whether that was news.
    pub fn learn_long_long(&mut self, code: &DeviceCode, messages: &[String]) -> bool {
        let is_clash = |message: &String| {
            ["invalid redeclaration", "more than one", "no instance of"].iter().any(|it| message.contains(it))
        };
        let is_news =
            !self.needs_long_long && code.preamble.contains("INT64_TYPE__") && messages.iter().any(is_clash);
        self.needs_long_long |= is_news;
        is_news
    }

    /// Notes that NVRTC may have met a constant that is made of another, and says whether that was news.
    pub fn learn_constexpr(&mut self, log: &str) -> bool {
        let is_news = !self.needs_constexpr && log.contains("dynamic initialization is not supported");
        self.needs_constexpr |= is_news;
        is_news
    }

    /// Leaves out the optional declarations in which `error` lies, and gives their names.
    pub fn learn_rejected(&mut self, error: &CompileError) -> Vec<&'a str> {
        let (program, mut names) = (&self.program, Vec::new());
        let errors = error.diagnostics.iter().filter(|it| it.severity == Severity::Error);
        let errors: Vec<_> =
            errors.filter(|it| !it.message.replace('_', " ").contains("static assert")).collect();
        let lines: Vec<_> = errors.iter().filter_map(|it| self.line_at(it.location.as_ref()?)).collect();
        for (index, found) in program.declarations.iter().enumerate() {
            let is_there = |line: &Span| self.is_on(index, line);
            if found.parent.is_some() || program.sides[index] != Side::Either || !lines.iter().any(is_there) {
                continue;
            }
            // Leaving out only some of a name's declarations could change what it means.
            let namesakes =
                found.names.iter().filter_map(|name| program.by_name.get(name)).flatten().copied();
            let namesakes: Vec<_> =
                namesakes.filter(|_| found.form != Form::UsingNamespace).chain([index]).collect();
            let is_found_by_name = found.name() != "operator"
                && !program.extends_library(found)
                && program.class_of(found).is_none();
            if is_found_by_name
                && !self.rejected.contains(&index)
                && namesakes.iter().all(|&at| program.sides[at] != Side::Device)
            {
                self.rejected.extend(namesakes);
                names.push(found.name());
                names.extend(found.names.iter().skip(1));
            }
        }
        names
    }

    fn line_at(&self, place: &Location) -> Option<Span> {
        let (file, found) = self.unit.files().enumerate().find(|(_, file)| file.name == place.file)?;
        let mut lines = found.text.split_inclusive('\n').map(str::len);
        let start = lines.by_ref().take(place.line.saturating_sub(1)).sum();
        Some(Span { file, start, end: start + lines.next()? })
    }
}

/// Whether a compiler's `message` says that it does not know `name`.
fn is_about_unknown(message: &str, name: &str) -> bool {
    const WORDS: [&str; 6] =
        ["undefined", "declared", "does not name", "unknown type", "no arguments to", "no member"];
    WORDS.iter().any(|it| message.contains(it)) && mentions(message, name)
}

/// Whether `message` says that a function which is called has no body.
fn is_about_call(message: &str) -> bool {
    const WORDS: [&str; 4] = ["undefined reference", "Unresolved extern", "but not defined", "never defined"];
    WORDS.iter().any(|it| message.contains(it))
}

pub(super) fn mentions(message: &str, name: &str) -> bool {
    let before_advice = message.split("; did you mean").next().unwrap_or_default();
    ['"', '\''].iter().any(|quote| before_advice.contains(&format!("{quote}{name}{quote}")))
}
