//! `tenon export skill`: an Agent Skill. It holds no signatures, which would go stale.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use anyhow::Result;
use handlebars::{Handlebars, handlebars_helper};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use tenon_bundle::{
    Entry,
    text::{clip, counted},
};
use tenon_profiles::write_atomically;

use super::{Exported, slug};
use crate::{
    app::source::SourceFlags,
    context::Context,
    ui::{self, GOOD},
};

const SKILL: &str = include_str!("skill.md.hbs");
const TOPIC: &str = include_str!("topic.md.hbs");
/// SKILL.md is read whole each time that it is used. The rest is in the reference pages.
const MAX_LISTED: usize = 50;
/// The format allows a description 1,024 characters.
const MAX_ABOUT: usize = 500;
const OTHER_TOPIC: &str = "other";

/// Write an Agent Skill that teaches a model the connector's tools
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon export skill erp -o .claude/skills")]
pub struct Skill {
    /// A connector's name, or a source
    target: String,
    /// The folder of skills, in which this one gets a folder of its name
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Replace files that differ
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: SourceFlags,
}

#[derive(Serialize)]
struct SkillTool {
    #[serde(flatten)]
    entry: Entry,
    guidance: String,
    is_paged: bool,
}

#[derive(Serialize)]
struct Topic<'a> {
    slug: String,
    title: &'a str,
    tools: Vec<&'a SkillTool>,
}

impl Skill {
    pub fn run(self, context: &Context) -> Result<()> {
        let exported = Exported::open(context, &self.target, &self.flags)?;
        // The format wants the folder to have the skill's name.
        let name = exported.slug();
        let folder = if self.output.ends_with(&name) {
            self.output
        } else {
            self.output.join(&name)
        };
        let pages = pages(&exported, &folder)?;
        for (path, text) in &pages {
            let differs = std::fs::read(path).is_ok_and(|old| old != text.as_bytes());
            if differs && !self.force {
                return Err(ui::problem(
                    format!("{} exists already, with other contents", path.display()),
                    "name another folder with -o, or replace it with --force",
                ));
            }
        }
        for (path, text) in &pages {
            write_atomically(path, text.as_bytes())?;
        }
        for path in reference_pages(&folder) {
            if !pages.contains_key(&path) {
                std::fs::remove_file(path)?;
            }
        }
        let folder = folder.display().to_string();
        if context.json {
            ui::json(&json!({"folder": folder, "pages": pages.len()}));
        } else {
            let references = counted(pages.len() - 1, "reference page");
            ui::say(format_args!(
                "{GOOD}Wrote {folder}{GOOD:#}: SKILL.md and {references}."
            ));
        }
        Ok(())
    }
}

/// The reference pages of this and any earlier export, known by their first line.
fn reference_pages(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    let Ok(files) = folder.join("references").read_dir() else {
        return pages;
    };
    for file in files.flatten() {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        if text.lines().next() == TOPIC.lines().next() {
            pages.push(file.path());
        }
    }
    pages
}

fn pages(exported: &Exported, folder: &Path) -> Result<IndexMap<PathBuf, String>> {
    let bundle = &exported.bundle;
    let all = 0..bundle.manifest.tools;
    let mut tools = Vec::new();
    for (entry, plan) in std::iter::zip(bundle.entries(all.clone())?, bundle.plans(all)?) {
        tools.push(SkillTool {
            entry,
            is_paged: plan.paging().is_some(),
            guidance: plan.guidance,
        });
    }
    let topics = topics(&tools);
    let templates = templates();
    let mut pages = IndexMap::new();
    for topic in &topics {
        let path = folder.join("references").join(format!("{}.md", topic.slug));
        pages.insert(path, templates.render_template(TOPIC, topic)?);
    }
    // Last, so that it never links to a page that is not there.
    let skill = templates.render_template(SKILL, &overview(exported, &tools, &topics))?;
    pages.insert(folder.join("SKILL.md"), skill);
    Ok(pages)
}

/// What SKILL.md is filled in with.
fn overview(exported: &Exported, tools: &[SkillTool], topics: &[Topic<'_>]) -> Value {
    let manifest = &exported.bundle.manifest;
    let main = &tools[..manifest.pinned.min(MAX_LISTED).min(tools.len())];
    let mut chained = Vec::new();
    let mut guided = Vec::new();
    for tool in main {
        if !tool.entry.steps.is_empty() {
            chained.push(tool);
        }
        if !tool.guidance.is_empty() {
            guided.push(tool);
        }
    }
    let mut links = Vec::new();
    for topic in topics {
        let count = counted(topic.tools.len(), "tool");
        links.push(json!({"slug": topic.slug, "title": topic.title, "count": count}));
    }
    let name = exported.slug();
    let title = clip(exported.title(), 80);
    let about = clip(manifest.description.trim(), MAX_ABOUT);
    let description = format!(
        "Use when a task reads or changes data in {title}, through the MCP tools of `{name}`. {about}"
    );
    json!({
        "name": name,
        "description": description,
        "title": title,
        "about": about,
        "api_version": clip(&manifest.api_version, 80),
        "bundle": clip(&exported.bundle.digest, 12).trim_end_matches('…'),
        "count": counted(tools.len(), "tool"),
        "main": main,
        "chained": chained,
        "guided": guided,
        "has_pages": tools.iter().any(|tool| tool.is_paged),
        "topics": links,
    })
}

/// The tools by tag, largest first. Untagged tools and the smallest tags share the last topic.
fn topics(tools: &[SkillTool]) -> Vec<Topic<'_>> {
    let mut by_slug: IndexMap<String, Topic<'_>> = IndexMap::new();
    for tool in tools {
        let slug = slug(&tool.entry.tag);
        let topic = by_slug.entry(slug.clone()).or_insert(Topic {
            slug,
            title: &tool.entry.tag,
            tools: Vec::new(),
        });
        topic.tools.push(tool);
    }
    by_slug.sort_by_key(|_, topic| Reverse(topic.tools.len()));
    let mut topics = Vec::new();
    let mut rest = Vec::new();
    for topic in by_slug.into_values() {
        if topic.slug.is_empty() || topic.slug == OTHER_TOPIC || topics.len() == MAX_LISTED {
            rest.extend(topic.tools);
        } else {
            topics.push(topic);
        }
    }
    if !rest.is_empty() {
        topics.push(Topic {
            slug: OTHER_TOPIC.to_owned(),
            title: "Other tools",
            tools: rest,
        });
    }
    topics
}

fn templates() -> Handlebars<'static> {
    handlebars_helper!(yaml: |text: str| as_yaml(text));
    let mut templates = Handlebars::new();
    templates.register_escape_fn(as_markdown);
    templates.register_helper("yaml", Box::new(yaml));
    templates
}

/// One line with no backtick: some clients run a code span that follows `!` as a command.
fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    ui::harmless(&line)
        .replace(['\u{fffe}', '\u{ffff}'], "")
        .replace('`', "'")
}

/// Text that makes no link, image or tag.
fn as_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        if matches!(c, '\\' | '<' | '[' | ']') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A quoted scalar. The format forbids tags in it, and some readers end the front matter at any `---`.
fn as_yaml(text: &str) -> String {
    Value::from(one_line(text).replace(['<', '>'], "").replace("---", "—")).to_string()
}
