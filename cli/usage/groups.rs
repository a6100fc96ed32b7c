//! The list of commands in `tenon --help`, under headings. clap itself has one heading for them all.

use clap::Command;

/// A command that no group names is listed under [`LAST_HEADING`], so none can be left out.
const GROUPS: [(&str, &[&str]); 4] = [
    (
        "Get started",
        &["demo", "connector", "login", "install", "doctor"],
    ),
    (
        "Use your system",
        &["tools", "call", "serve", "export", "logout", "profile"],
    ),
    (
        "Oversee what an agent does",
        &["review", "changes", "approve", "audit"],
    ),
    (
        "Write a connector",
        &["init", "validate", "build", "test", "diff", "schema"],
    ),
];
const LAST_HEADING: &str = "Other";

pub fn with_grouped_help(tenon: Command) -> Command {
    let style = *tenon.get_styles().get_header();
    let mut commands: Vec<_> = tenon.get_subcommands().cloned().collect();
    commands.retain(|command| !command.is_hide_set());
    commands.sort_by_key(place_of);

    let mut headings = commands.iter().map(heading_of);
    let mut current = None;
    let mut list = String::new();
    for line in listed(&commands).lines() {
        // A summary that is wrapped goes on further in.
        let starts_a_command = !line.is_empty() && !line.starts_with("   ");
        if starts_a_command
            && let Some(heading) = headings.next()
            && current.replace(heading) != Some(heading)
        {
            list += &format!("\n{style}{heading}:{style:#}\n");
        }
        list += &format!("{line}\n");
    }
    tenon
        .before_help(list.trim().to_owned())
        .help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n\n\
             {{before-help}}{style}Options:{style:#}\n{{options}}{{after-help}}"
        ))
}

/// Its group, and its place there.
fn place_of(command: &Command) -> (usize, usize) {
    for (group, (_, names)) in GROUPS.iter().enumerate() {
        if let Some(place) = names.iter().position(|name| *name == command.get_name()) {
            return (group, place);
        }
    }
    (GROUPS.len(), 0)
}

fn heading_of(command: &Command) -> &'static str {
    let (group, _) = place_of(command);
    GROUPS
        .get(group)
        .map_or(LAST_HEADING, |(heading, _)| *heading)
}

/// As clap lists them: aligned, and wrapped to the terminal.
fn listed(commands: &[Command]) -> String {
    let mut list = Command::new("tenon")
        .disable_help_subcommand(true)
        .max_term_width(crate::commands::HELP_WIDTH)
        .help_template("{subcommands}");
    for (place, command) in commands.iter().enumerate() {
        list = list.subcommand(command.clone().display_order(place));
    }
    list.render_help().ansi().to_string()
}
