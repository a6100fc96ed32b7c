//! A stand-in for Chromium: a script that joins Tenon's two pipes to a thread of the test.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
};

use crate::support::*;

/// What the browser does once it is sent to the sign-in page.
#[derive(Clone, Default)]
pub struct Scene {
    /// The pages that it passes first.
    pub by_way_of: Vec<String>,
    /// Its cookies in the end, as DevTools lists them.
    pub cookies: Vec<Value>,
    /// What the last page fetches: the URL, the headers and the status of the answer.
    pub fetches: Vec<(String, Value, u16)>,
    pub asks_for_password: bool,
    pub is_closed_by_the_person: bool,
}

pub struct StandIn {
    pub program: PathBuf,
    scene: Arc<Mutex<Scene>>,
    commands: Arc<Mutex<Vec<Value>>>,
}

impl StandIn {
    pub fn in_folder(folder: &Path) -> Self {
        let program = folder.join("browser");
        let script = "#!/bin/sh\necho \"$$ $*\" >> \"$0.starts\"\n\
            cat <&3 > \"$0.in\" 4>&- &\nexec cat \"$0.out\" >&4\n";
        fs::write(&program, script).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
        let pipes = ["in", "out"].map(|end| program.with_extension(end));
        let made = Command::new("mkfifo").args(&pipes).status().unwrap();
        assert!(made.success());
        let stand_in = Self {
            program,
            scene: Arc::default(),
            commands: Arc::default(),
        };
        let (scene, commands) = (stand_in.scene.clone(), stand_in.commands.clone());
        std::thread::spawn(move || {
            while let Ok(input) = File::open(&pipes[0]) {
                let output = File::create(&pipes[1]).unwrap();
                let scene = scene.lock().unwrap().clone();
                let mut input = BufReader::new(input).split(0).map_while(Result::ok);
                play(&scene, &mut input, output, &commands);
                input.for_each(drop);
            }
        });
        stand_in
    }

    pub fn will(&self, scene: Scene) {
        *self.scene.lock().unwrap() = scene;
    }

    /// The process id and the arguments of each start.
    pub fn starts(&self) -> Vec<String> {
        let log = fs::read_to_string(self.program.with_extension("starts"));
        log.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The parameters of each command of this name.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let commands = self.commands.lock().unwrap();
        let named = commands.iter().filter(|it| it["method"] == method);
        named.map(|it| it["params"].clone()).collect()
    }

    pub fn is_running(&self) -> bool {
        self.starts().iter().any(|start| {
            let probe = format!("kill -0 {}", start.split(' ').next().unwrap());
            let probed = Command::new("sh").args(["-c", &probe]).output();
            probed.unwrap().status.success()
        })
    }
}

fn play(
    scene: &Scene,
    input: impl Iterator<Item = Vec<u8>>,
    mut output: File,
    commands: &Mutex<Vec<Value>>,
) {
    for bytes in input {
        let command: Value = serde_json::from_slice(&bytes).unwrap();
        commands.lock().unwrap().push(command.clone());
        let mut events = Vec::new();
        let mut result = json!({});
        match command["method"].as_str().unwrap() {
            "Target.setAutoAttach" => {
                let tab = json!({"sessionId": "tab", "targetInfo": {"targetId": "frame"}});
                events.push(("Target.attachedToTarget", tab));
            }
            "Page.navigate" => events = visit(scene, command["params"]["url"].as_str().unwrap()),
            "Runtime.evaluate" => {
                let glance = json!({"isReady": true, "asksForPassword": scene.asks_for_password});
                result = json!({"result": {"value": glance}});
            }
            "Storage.getCookies" => result = json!({"cookies": scene.cookies}),
            "Browser.close" => return,
            _ => {}
        }
        for (method, params) in events {
            let event = json!({"method": method, "params": params, "sessionId": "tab"});
            write!(output, "{event}\0").ok();
        }
        write!(
            output,
            "{}\0",
            json!({"id": command["id"], "result": result})
        )
        .ok();
    }
}

fn visit(scene: &Scene, page: &str) -> Vec<(&'static str, Value)> {
    let mut requests = Vec::new();
    for url in scene.by_way_of.iter().map(String::as_str).chain([page]) {
        requests.push(("Document", url, json!({}), 200));
    }
    for (url, headers, status) in &scene.fetches {
        requests.push(("Fetch", url, headers.clone(), *status));
    }
    let mut events = Vec::new();
    for (index, (kind, url, headers, status)) in requests.into_iter().enumerate() {
        let params = json!({
            "requestId": index.to_string(), "frameId": "frame", "type": kind,
            "request": {"url": url, "headers": headers}, "response": {"status": status},
        });
        events.push(("Network.requestWillBeSent", params.clone()));
        events.push(("Network.responseReceived", params.clone()));
        events.push(("Network.loadingFinished", params));
    }
    if scene.is_closed_by_the_person {
        events.push(("Target.detachedFromTarget", json!({"sessionId": "tab"})));
    }
    events
}
