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
    context::Context,
    source::SourceFlags,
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
struct Tool {
    #[serde(flatten)]
    entry: Entry,
    guidance: String,
    is_paged: bool,
}

#[derive(Serialize)]
struct Topic<'a> {
    slug: String,
    title: &'a str,
    tools: Vec<&'a Tool>,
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
        let differs = |(path, text): &(&PathBuf, &String)| {
            std::fs::read(path).is_ok_and(|old| old != text.as_bytes())
        };
        if let Some((path, _)) = pages.iter().find(differs).filter(|_| !self.force) {
            return Err(ui::problem(
                format!("{} exists already, with other contents", path.display()),
                "name another folder with -o, or replace it with --force",
            ));
        }
        pages
            .iter()
            .try_for_each(|(path, text)| write_atomically(path, text.as_bytes()))?;
        stale_pages(&folder)
            .filter(|path| !pages.contains_key(path))
            .try_for_each(std::fs::remove_file)?;
        match context.json {
            true => {
                ui::json(&json!({"folder": folder.display().to_string(), "pages": pages.len()}))
            }
            false => ui::say(format_args!(
                "{GOOD}Wrote {}{GOOD:#}: SKILL.md and {}.",
                folder.display(),
                counted(pages.len() - 1, "reference page")
            )),
        }
        Ok(())
    }
}

/// The reference pages of an earlier export, known by their first line.
fn stale_pages(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = folder
        .join("references")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|file| file.path());
    paths.filter(|path| {
        std::fs::read_to_string(path).is_ok_and(|text| text.lines().next() == TOPIC.lines().next())
    })
}

fn pages(exported: &Exported, folder: &Path) -> Result<IndexMap<PathBuf, String>> {
    let (bundle, manifest) = (&exported.bundle, &exported.bundle.manifest);
    let tools: Vec<_> = std::iter::zip(
        bundle.entries(0..manifest.tools)?,
        bundle.plans(0..manifest.tools)?,
    )
    .map(|(entry, plan)| Tool {
        entry,
        is_paged: plan.paging.is_some(),
        guidance: plan.guidance,
    })
    .collect();
    let (topics, templates) = (topics(&tools), templates());
    let main = &tools[..manifest.pinned.min(MAX_LISTED).min(tools.len())];
    let those = |keep: fn(&&Tool) -> bool| main.iter().filter(keep).collect::<Vec<_>>();
    let title = clip(exported.title(), 80);
    let about = clip(manifest.description.trim(), MAX_ABOUT);
    let skill = json!({
        "name": exported.slug(),
        "description": format!("Use when a task reads or changes data in {title}, through the MCP tools of `{}`. {about}", exported.slug()),
        "title": title,
        "about": about,
        "api_version": clip(&manifest.api_version, 80),
        "bundle": clip(&bundle.digest, 12).trim_end_matches('…'),
        "count": counted(tools.len(), "tool"),
        "main": main,
        "chained": those(|tool| !tool.entry.steps.is_empty()),
        "guided": those(|tool| !tool.guidance.is_empty()),
        "has_pages": tools.iter().any(|tool| tool.is_paged),
        "topics": topics.iter().map(|topic| json!({"slug": topic.slug, "title": topic.title, "count": counted(topic.tools.len(), "tool")})).collect::<Vec<_>>(),
    });
    let mut pages = IndexMap::new();
    for topic in &topics {
        let path = folder.join("references").join(format!("{}.md", topic.slug));
        pages.insert(path, templates.render_template(TOPIC, topic)?);
    }
    // Last, so that it never links to a page that is not there.
    pages.insert(
        folder.join("SKILL.md"),
        templates.render_template(SKILL, &skill)?,
    );
    Ok(pages)
}

/// The tools by tag, largest first. Untagged tools and the smallest tags share the last topic.
fn topics(tools: &[Tool]) -> Vec<Topic<'_>> {
    let mut by_slug: IndexMap<String, Topic<'_>> = IndexMap::new();
    for tool in tools {
        let (slug, title) = (slug(&tool.entry.tag), tool.entry.tag.as_str());
        by_slug
            .entry(slug.clone())
            .or_insert(Topic {
                slug,
                title,
                tools: Vec::new(),
            })
            .tools
            .push(tool);
    }
    by_slug.sort_by_key(|_, topic| Reverse(topic.tools.len()));
    let (mut topics, mut rest) = (Vec::new(), Vec::new());
    for topic in by_slug.into_values() {
        match topic.slug.as_str() {
            slug if ["", OTHER_TOPIC].contains(&slug) || topics.len() == MAX_LISTED => {
                rest.extend(topic.tools)
            }
            _ => topics.push(topic),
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
    ["\\", "<", "[", "]"]
        .iter()
        .fold(one_line(text), |text, mark| {
            text.replace(mark, &format!("\\{mark}"))
        })
}

/// A quoted scalar. The format forbids tags in it, and some readers end the front matter at any `---`.
fn as_yaml(text: &str) -> String {
    Value::from(one_line(text).replace(['<', '>'], "").replace("---", "—")).to_string()
}
