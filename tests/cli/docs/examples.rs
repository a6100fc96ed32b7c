//! Follows pages of the manual word for word, in a POSIX shell, against the sample ERP.
//!
//! | A block marked | Is |
//! |---|---|
//! | `sh` | Run, and must succeed; with `fails`, must fail |
//! | `output` | Looked for in what the last `sh` printed, without regard to white space |
//! | `LANGUAGE FILE` | Saved as that file; with `more`, appended to it |

use std::process::{Child, Command};

use super::{blocks, page};
use crate::support::*;

const USUAL_ADDRESS: &str = "http://127.0.0.1:8080";

/// Someone with an empty home, and the sample ERP running beside them.
struct Reader {
    machine: Machine,
    erp: Child,
    address: String,
    /// Kept so that the ERP can go on printing.
    _erp_output: std::sync::mpsc::Receiver<String>,
}

impl Reader {
    fn new() -> Self {
        let machine = Machine::new();
        let mut demo = machine.command(&["demo", "--keep-running"]);
        let mut erp = demo.env("TMPDIR", machine.folder()).spawn().unwrap();
        let output = lines_of(erp.stdout.take().unwrap());
        let first_line = output.recv_timeout(PATIENCE).unwrap();
        let address = first_line.split(' ').find(|word| word.starts_with("http"));
        // The demo changes prices, and has put them back by the time it says this.
        while !output.recv_timeout(PATIENCE).unwrap().contains("Ctrl-C") {}
        Self {
            address: address.unwrap().trim_end_matches('.').to_owned(),
            machine,
            erp,
            _erp_output: output,
        }
    }

    fn follow(&self, name: &str) {
        let text = page(name).replace(USUAL_ADDRESS, &self.address);
        let mut printed = String::new();
        let mut outputs_found = 0;
        for (marks, text) in blocks(&text) {
            match marks.split(' ').collect::<Vec<_>>()[..] {
                ["sh"] => printed = self.run(text, true),
                ["sh", "fails"] => printed = self.run(text, false),
                ["output"] => {
                    let is_there = without_spaces(&printed).contains(&without_spaces(text));
                    assert!(is_there, "{name} shows:\n{text}\nbut it is:\n{printed}");
                    outputs_found += 1;
                }
                [_, file] => self.save(file, text),
                [_, file, "more"] => self.save(file, &(self.machine.read(file) + text)),
                _ => {}
            }
        }
        assert!(outputs_found > 0, "{name} shows no output");
    }

    fn save(&self, file: &str, text: &str) {
        match file.strip_prefix("~/.tenon/") {
            Some(in_home) => self.machine.write(self.machine.home().join(in_home), text),
            None => self.machine.write(file, text),
        };
    }

    /// What the commands print, on both streams.
    fn run(&self, commands: &str, must_succeed: bool) -> String {
        let tenon = self.machine.command(&[]);
        let script = format!("exec 2>&1\ntenon() {{ \"$0\" \"$@\"; }}\n{commands}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).arg(tenon.get_program());
        for (name, value) in tenon.get_envs() {
            shell.env(name, value.unwrap_or_default());
        }
        let ran = shell.current_dir(self.machine.folder()).output().unwrap();
        let printed = String::from_utf8(ran.stdout).unwrap();
        assert_eq!(ran.status.success(), must_succeed, "{commands}\n{printed}");
        printed
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.erp.kill().ok();
        self.erp.wait().ok();
    }
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn the_erp_guide() {
    let reader = Reader::new();
    reader.follow("erp-guide.md");
    assert!(reader.machine.read(".mcp.json").contains("serve"));
}

#[test]
fn the_start_and_the_pages_that_use_its_connector() {
    let reader = Reader::new();
    for name in [
        "start.md",
        "answers.md",
        "expressions.md",
        "tools.md",
        "scripts.md",
        "spreadsheets.md",
        "changes.md",
        "policy.md",
    ] {
        reader.follow(name);
    }
}

#[test]
fn the_pages_that_stand_alone() {
    for name in ["connector.md", "no-spec.md", "examples.md"] {
        Reader::new().follow(name);
    }
}

#[test]
fn the_page_on_databases() {
    let (reader, text) = (Reader::new(), page("databases.md"));
    // The page has the `sqlite3` command do this, which the tests do not need.
    let (_, tables) = blocks(&text).next().unwrap();
    let books = rusqlite::Connection::open(reader.machine.folder().join("books.db")).unwrap();
    books.execute_batch(tables).unwrap();
    reader.follow("databases.md");
}
