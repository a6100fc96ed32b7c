//! `tenon install`, and the help and completions that lead to it.

mod settings;

use std::{path::PathBuf, process::Command};

use crate::support::*;

fn machine() -> Machine {
    let machine = Machine::new();
    machine.add(&shop(), "");
    machine
}

#[cfg(any(target_os = "linux", windows))]
fn in_home(machine: &Machine, path: &str) -> PathBuf {
    machine.home().with_file_name(path)
}

fn servers(machine: &Machine) -> Value {
    serde_json::from_str::<Value>(&machine.read(".mcp.json")).unwrap()["mcpServers"].take()
}

fn install(machine: &Machine, client: &str, more: &[&str]) -> Ran {
    machine.run(&[&["install", client, "--scope", "project"], more].concat())
}

#[test]
fn an_entry_starts_a_logged_in_server_from_anywhere_and_holds_no_secret() {
    let machine = machine();
    machine.log_in();
    install(&machine, "claude-code", &["api"]).ok();
    assert!(!machine.read(".mcp.json").contains(TOKEN));

    let entry = &servers(&machine)["api"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = Command::new(text(&entry["command"]));
    command
        .args(entry["args"].as_array().unwrap().iter().map(text))
        .current_dir(machine.home());
    command
        .env_clear()
        .env("TENON_HOME", text(&entry["env"]["TENON_HOME"]));
    command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
    command
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped());
    let answer = Mcp::start(command)
        .initialized(json!({}))
        .ask("get_order", json!({"orderNo": "1"}));
    assert_eq!(
        (answer, machine.api.only().header("x-api-key")),
        (json!({"done": true}), TOKEN)
    );
}

#[test]
#[cfg(target_os = "linux")] // It expects the paths that clients use on Linux.
fn each_client_has_its_own_file_and_key() {
    let machine = machine();
    for (client, file, key) in [
        ("claude-code", ".claude.json", "\"mcpServers\""),
        (
            "claude-desktop",
            ".config/Claude/claude_desktop_config.json",
            "\"mcpServers\"",
        ),
        ("cursor", ".cursor/mcp.json", "\"mcpServers\""),
        (
            "vscode",
            ".config/Code/User/mcp.json",
            "\"type\": \"stdio\"",
        ),
        ("codex", ".codex/config.toml", "[mcp_servers.tenon]"),
        ("gemini", ".gemini/settings.json", "\"mcpServers\""),
    ] {
        let printed = machine.run(&["install", client, "--print"]).ok().out;
        assert!(
            printed.contains(key) && !in_home(&machine, file).exists(),
            "{client}: {printed}"
        );
        machine.run(&["install", client]).ok();
        assert_eq!(machine.read(in_home(&machine, file)).trim(), printed.trim());
    }
    install(&machine, "claude-desktop", &[]).fails_saying(&["leave out --scope"]);
}

#[test]
fn adding_and_removing_gives_back_the_same_bytes() {
    let machine = machine();
    let json = "\u{feff}{\r\n\t// mine\r\n\t\"big\": 12345678901234567890.10,\r\n\t\"servers\": {\r\n\t\t\"other\": {\"url\": \"http://x.test\"}, /* kept */\r\n\t},\r\n}\r\n";
    let toml = "\u{feff}# mine\r\nmodel = 'm' # kept\r\n\r\n[mcp_servers.other]\r\ncommand = 'x'\r\n\r\n[tui]\r\n# last\r\n";
    let inline = "mcp_servers = { other = { command = 'x' }}\n";
    for (client, file, before) in [
        ("vscode", ".vscode/mcp.json", json),
        ("codex", ".codex/config.toml", toml),
        ("codex", ".codex/config.toml", inline),
    ] {
        machine.write(file, before);
        install(&machine, client, &["api"]).ok();
        let once = machine.read(file);
        assert!(once.contains("\"serve\", \"api\""), "{once}");
        install(&machine, client, &["api"]).ok();
        assert_eq!(machine.read(file), once);
        install(&machine, client, &["api", "--remove"]).ok();
        assert_eq!(machine.read(file), before);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_untouched_and_not_quoted() {
    let machine = machine();
    for (client, file, broken) in [
        (
            "claude-code",
            ".mcp.json",
            &b"{\"a\": \"hush\" \"b\": 1}"[..],
        ),
        ("claude-code", ".mcp.json", b"[\"hush\"]"),
        ("claude-code", ".mcp.json", b"{\"mcpServers\": [\"hush\"]}"),
        ("claude-code", ".mcp.json", b"{\"a\": \"hush\xff\"}"),
        ("codex", ".codex/config.toml", b"key = \"hush"),
        ("codex", ".codex/config.toml", b"mcp_servers = \"hush\""),
    ] {
        let path = machine.write(file, broken);
        for more in [&[][..], &["--remove"]] {
            let ran = install(&machine, client, more).fails_saying(&["left as it is", "--print"]);
            assert!(!ran.err.contains("hush"), "{ran:?}");
            assert_eq!(std::fs::read(&path).unwrap(), broken);
        }
    }
}

#[test]
fn another_server_or_profile_keeps_its_name() {
    let machine = machine();
    machine
        .run(&[
            "connector",
            "add",
            "api",
            "--from",
            "connector.yaml",
            "--profile",
            "web",
        ])
        .ok();
    machine.write(
        ".mcp.json",
        r#"{"mcpServers": {"api": {"command": "theirs", "args": ["serve", "api"]}}}"#,
    );
    install(&machine, "claude-code", &["api"]).ok();
    install(&machine, "claude-code", &["api", "--profile", "web"]).ok();
    let names = |machine| {
        servers(machine)
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&machine), ["api", "api-tenon", "api-web"]);

    install(&machine, "claude-code", &["--remove"]).ok();
    assert_eq!(names(&machine), ["api", "api-web"]);
    assert_eq!(servers(&machine)["api"]["command"], "theirs");
}

#[test]
fn a_name_that_clients_refuse_gets_one_that_they_take() {
    let machine = machine();
    for name in ["订单", "a-connector-with-a-very-long-name"] {
        machine
            .run(&["connector", "add", name, "--from", "connector.yaml"])
            .ok();
        let entry = install(&machine, "claude-code", &[name, "--json"])
            .ok()
            .json()["registered"][0]
            .take();
        let entry = entry.as_str().unwrap();
        assert!(entry.is_ascii() && entry.len() <= 17, "{entry}");
        assert_eq!(servers(&machine)[entry]["args"][1], name);
    }
}

#[test]
fn installing_again_keeps_what_the_user_added() {
    let machine = machine();
    let mine = json!({"command": "/old/tenon", "args": ["serve", "api", "--read-only", "--files", "in"], "env": {"A": "b"}, "timeout": 5});
    machine.write(
        ".mcp.json",
        json!({"mcpServers": {"mine": mine}}).to_string(),
    );
    install(&machine, "claude-code", &["api"]).ok();
    let entry = &servers(&machine)["mine"];
    assert_eq!(
        entry["args"],
        json!([
            "serve",
            "api",
            "--profile",
            "default",
            "--read-only",
            "--files",
            "in"
        ])
    );
    assert_ne!(entry["command"], "/old/tenon");
    assert_eq!(
        (&entry["env"]["A"], &entry["timeout"]),
        (&json!("b"), &json!(5))
    );
}

#[test]
#[cfg(unix)] // It sets a Unix file mode.
fn a_linked_private_file_stays_linked_and_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let machine = machine();
    let real = machine.write("dotfiles/mcp.json", "{}");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o600)).unwrap();
    symlink(&real, machine.folder().join(".mcp.json")).unwrap();
    install(&machine, "claude-code", &[]).ok();
    assert!(machine.read(&real).contains("serve"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn what_could_not_start_is_not_registered() {
    let machine = machine();
    install(&machine, "cursor", &["apy"]).fails_saying(&["did you mean `api`"]);
    install(&machine, "cursor", &["--role", "nobody"]).fails_saying(&["nobody"]);
    install(&machine, "cursor", &["--remove"]).ok();
    assert!(!machine.folder().join(".cursor").exists());
}

#[test]
fn every_command_has_an_example_and_a_completion() {
    let machine = Machine::new();
    let script = machine.run(&["completions", "bash"]).ok().out;
    let (mut waiting, mut seen) = (vec![Vec::<String>::new()], 0);
    while let Some(path) = waiting.pop() {
        let words: Vec<_> = path.iter().map(String::as_str).chain(["--help"]).collect();
        let help = machine.run(&words).ok().out;
        assert!(
            help.contains("\nExample") && !help.contains('\u{1b}'),
            "{help}"
        );
        let listed = help.lines().skip_while(|line| !line.starts_with("Usage:"));
        let rows = listed
            .take_while(|line| !matches!(*line, "Arguments:" | "Options:"))
            .filter(|line| line.starts_with("  ") && !line.starts_with("   "));
        for name in rows
            .filter_map(|row| row.split_whitespace().next())
            .filter(|name| *name != "help")
        {
            assert!(script.contains(&format!(",{name})")), "{name}");
            waiting.push([&path[..], &[name.to_owned()]].concat());
            seen += 1;
        }
    }
    assert!(seen > 30, "{seen}");
}

#[test]
fn gemini_can_be_moved_and_clients_that_need_trust_say_so() {
    let machine = machine();
    let moved = machine.folder().join("moved");
    let machine = machine.env("GEMINI_CLI_HOME", moved.to_str().unwrap());
    assert!(
        machine
            .run(&["install", "gemini"])
            .ok()
            .err
            .contains("trust")
    );
    assert!(
        machine
            .read("moved/.gemini/settings.json")
            .contains("serve")
    );
    assert!(install(&machine, "codex", &[]).ok().err.contains("trust"));
    let for_the_user = machine.run(&["install", "codex"]).ok();
    assert!(!for_the_user.err.contains("trust"));
}

#[test]
#[cfg(windows)]
fn claude_desktop_from_the_store_is_registered_in_its_package() {
    let machine = machine();
    let folder = "AppData/Local/Packages/Claude_abc123/LocalCache/Roaming/Claude";
    let folder = in_home(&machine, folder);
    std::fs::create_dir_all(&folder).unwrap();
    machine.run(&["install", "claude-desktop"]).ok();
    assert!(
        machine
            .read(folder.join("claude_desktop_config.json"))
            .contains("serve")
    );
}
