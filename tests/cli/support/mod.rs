//! A user's machine with an empty home, a mock API, and a bare MCP client.

#![allow(dead_code, reason = "each helper serves only some tests")]

mod api;
mod mcp;
pub mod one_operation;
mod specs;

use std::{
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

pub use api::*;
pub use mcp::*;
pub use serde_json::{Value, json};
pub use specs::*;

pub const TOKEN: &str = "tok-51c0ffee+/=";

/// Only so that a broken program fails its test rather than hanging it.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_for(mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The lines that `source` gives, read by a thread so that a test can stop waiting for them.
pub fn lines_of(source: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(source).lines().map_while(Result::ok) {
            if sender.send(line).is_err() {
                break;
            }
        }
    });
    lines
}

/// Sends SIGTERM.
#[cfg(unix)]
pub fn terminate(child: &Child) {
    let kill = format!("kill {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

pub struct Machine {
    root: tempfile::TempDir,
    pub api: Api,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }

    /// Asserts exit code 1, and that standard error says each of `words`.
    #[track_caller]
    pub fn fails_saying(self, words: &[&str]) -> Self {
        assert!(
            self.code == 1 && words.iter().all(|word| self.err.contains(word)),
            "{words:?} in {self:?}"
        );
        self
    }

    /// The error of a failed call, which must have this code.
    #[track_caller]
    pub fn error(&self, code: &str) -> Value {
        let error = self.json()["error"].take();
        assert!(
            self.code == 1 && error["code"] == code,
            "{code} in {self:?}"
        );
        error
    }
}

impl Machine {
    /// With an API that answers every request with `{"done": true}`.
    pub fn new() -> Self {
        Self::with(Api::start(|_| Reply::json(json!({"done": true}))))
    }

    pub fn with(api: Api) -> Self {
        let machine = Self {
            root: tempfile::tempdir().unwrap(),
            api,
            env: Vec::new(),
        };
        std::fs::create_dir(machine.folder()).unwrap();
        machine
    }

    /// Sets a variable for every later command.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("项目 files")
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.folder().join(name)).unwrap()
    }

    /// Writes `api.json`, and a connector.yaml for it that points at the mock and has `more`.
    pub fn connector(&self, spec: &Value, more: &str) -> &'static str {
        self.write("api.json", format!("{spec:#}"));
        self.write(
            "connector.yaml",
            format!(
                "name: api\nspec: api.json\nbase_url: {}\n{more}",
                self.api.url
            ),
        );
        "connector.yaml"
    }

    /// Adds that connector to the default profile as `api`.
    pub fn add(&self, spec: &Value, more: &str) {
        self.run(&[
            "connector",
            "add",
            "api",
            "--from",
            self.connector(spec, more),
        ])
        .ok();
    }

    pub fn log_in(&self) {
        self.run_with_input(&["login", "api", "--with-token"], TOKEN)
            .ok();
    }

    pub fn policy(&self, text: &str) {
        self.write(self.home().join("profiles/default/policy.yaml"), text);
    }

    /// Any request for a real host goes to the mock, as its proxy.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tenon"));
        command.args(words).current_dir(self.folder()).env_clear();
        // Windows needs the first to open a socket, and the second to find a temporary folder.
        for name in ["SYSTEMROOT", "TEMP"] {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        // Without all of these, a test would edit the real client files of whoever runs it.
        let user = self.root.path();
        command
            .env("HOME", user)
            .env("USERPROFILE", user)
            .env("APPDATA", user.join("AppData").join("Roaming"))
            .env("LOCALAPPDATA", user.join("AppData").join("Local"));
        command
            .env("TENON_HOME", self.home())
            .env("TENON_KEY_STORE", "file")
            .env("HTTP_PROXY", &self.api.url)
            .env("HTTPS_PROXY", &self.api.url)
            .envs(self.env.clone())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run_with_input(&self, words: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(words).spawn().unwrap();
        // A command that fails early has closed its input.
        child.stdin.take().unwrap().write_all(input.as_ref()).ok();
        Ran::of(child)
    }

    pub fn run(&self, words: &[&str]) -> Ran {
        self.run_with_input(words, "")
    }

    pub fn call(&self, target: &str, tool: &str, arguments: Value) -> Ran {
        self.call_with(target, tool, arguments, &[])
    }

    pub fn call_with(&self, target: &str, tool: &str, arguments: Value, flags: &[&str]) -> Ran {
        self.run(
            &[
                &["call", target, tool, "--args", &arguments.to_string()],
                flags,
            ]
            .concat(),
        )
    }

    /// `tenon serve WORDS`, after the handshake.
    pub fn serve(&self, words: &[&str]) -> Mcp {
        Mcp::start(self.command(&[&["serve"], words].concat())).initialized(json!({}))
    }

    /// What `tenon audit show FILTER` lists.
    pub fn records(&self, filter: &[&str]) -> Vec<Value> {
        let words = [&["audit", "show", "--json"], filter].concat();
        serde_json::from_value(self.run(&words).ok().json()["records"].take()).unwrap()
    }

    /// The contents of every file in the home folder.
    pub fn stored_text(&self) -> String {
        fn read(path: &Path) -> String {
            match path.read_dir() {
                Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
                Err(_) => {
                    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
                }
            }
        }
        read(&self.home())
    }
}

/// The machine, with the shop installed as `api`.
pub fn shop_machine(machine: Machine) -> Machine {
    machine.add(&shop(), "");
    machine
}
