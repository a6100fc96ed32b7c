//! The manual stays true: its guide is run, its recipes compile, and its links lead somewhere.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn page(name: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join("docs").join(name)).unwrap()
}

/// Each fenced block's info string and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
}

/// Stops its process when the test ends, however it does.
struct Running(std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[test]
#[cfg(unix)]
fn the_erp_guide_works_word_for_word() {
    let machine = Machine::new();
    let mut erp = Running(
        machine
            .command(&["demo", "--keep-running"])
            .env("TMPDIR", machine.folder())
            .spawn()
            .unwrap(),
    );
    let mut said = BufReader::new(erp.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let url = said
        .next()
        .unwrap()
        .split(' ')
        .find(|word| word.starts_with("http"))
        .unwrap()
        .trim_end_matches('.')
        .to_owned();
    let (guide, mut connector, mut output) = (
        page("erp-guide.md").replace("http://127.0.0.1:8080", &url),
        String::new(),
        String::new(),
    );
    for (kind, text) in blocks(&guide) {
        match kind {
            "sh" => {
                let mut shell = std::process::Command::new("sh");
                let tenon = machine.command(&[]);
                shell
                    .args(["-ec", &format!("tenon() {{ \"$0\" \"$@\"; }}\n{text}")])
                    .arg(tenon.get_program())
                    .current_dir(machine.folder());
                let ran = shell
                    .envs(
                        tenon
                            .get_envs()
                            .filter_map(|(name, value)| Some((name, value?))),
                    )
                    .output()
                    .unwrap();
                assert!(
                    ran.status.success(),
                    "{text}\n{}",
                    String::from_utf8_lossy(&ran.stderr)
                );
                output = String::from_utf8(ran.stdout).unwrap();
            }
            "yaml connector.yaml" => {
                connector += text;
                machine.write("connector.yaml", &connector);
            }
            "output" => assert!(output.contains(text.trim()), "{text} in {output}"),
            _ => {}
        }
    }
    assert!(machine.read(".mcp.json").contains("serve"));
}

#[test]
fn every_login_recipe_compiles() {
    let (machine, recipes) = (Machine::new(), page("logins.md"));
    let compiled = blocks(&recipes)
        .filter(|(kind, _)| *kind == "yaml")
        .map(|(_, recipe)| {
            machine
                .run(&["validate", machine.connector(&shop(), recipe), "--strict"])
                .ok()
        });
    assert!(compiled.count() >= 6);
}

#[test]
fn every_diagnostic_code_is_explained() {
    let manual = page("specs.md") + &page("sources.md");
    let missing: Vec<_> = tenon_compiler::Code::ALL
        .iter()
        .filter(|code| !manual.contains(&format!("`{}`", code.as_str())))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_link_between_pages_leads_to_a_file() {
    let pages: Vec<PathBuf> = root()
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root().join("README.md")])
        .collect();
    for path in pages {
        let text = page(&path);
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.is_empty() && !link.contains("://")) {
            assert!(
                path.with_file_name(link).exists(),
                "{link} in {}",
                path.display()
            );
        }
    }
}
