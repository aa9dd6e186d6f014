//! The top-level help, which lists the subcommands by kind of user. clap can only put them under one heading.

use std::fmt::Write;

use clap::Command;

/// The subcommand that opens each group, and the group's heading.
const GROUPS: [(&str, &str); 4] = [
    ("inspect", "Commands for writing and testing kernels"),
    ("attractors", "Commands for network models"),
    ("solve", "Commands for sparse matrices and sampled data"),
    ("doctor", "Commands for everyone"),
];

pub fn with_groups(command: Command) -> Command {
    let (header, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let visible = || command.get_subcommands().filter(|it| !it.is_hide_set());
    let width = visible().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for subcommand in visible() {
        let name = subcommand.get_name();
        if let Some((_, heading)) = GROUPS.iter().find(|(first, _)| *first == name) {
            let _ = writeln!(template, "\n{header}{heading}:{header:#}");
        }
        let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
        let _ = writeln!(template, "  {literal}{name:width$}{literal:#}  {about}");
    }
    let _ = writeln!(template, "\n{header}Options:{header:#}\n{{options}}\n");
    template.push_str("`kernsmith COMMAND --help` describes one command.\n");
    command.help_template(template)
}
