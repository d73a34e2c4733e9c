//! `jet pull`, `jet models` and the download scripts, against a hub on a loopback port.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::{fs, thread};

use assert_cmd::Command;
use jet_testkit::{Checkpoint, Fault, MockHub, OtherPrograms, Tiny, tiny_model};
use tempfile::TempDir;

use crate::support::{Run, assert_contains, jet};

struct Setup {
    hub: MockHub,
    home: TempDir,
}

impl Setup {
    /// A repository whose files each hold their own name.
    fn holding(paths: &[&str]) -> Self {
        let hub = MockHub::serving(paths.iter().map(|path| (*path, path.as_bytes().to_vec())));
        Self { hub, home: TempDir::new().unwrap() }
    }

    fn run(&self, mut command: Command, args: &[&str], status: i32) -> Run {
        let no_others = OtherPrograms::default();
        command.envs(no_others.environment());
        command.env("JET_HOME", self.home.path()).env("HF_TOKEN", "test-token");
        Run::expect(command.env("HF_ENDPOINT", self.hub.url() + "/").args(args), status)
    }
}

fn printed_files(run: &Run) -> Vec<String> {
    run.stdout.lines().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn pull_prints_the_model_then_its_projector() {
    let setup = Setup::holding(&["m-Q8_0.gguf", "mmproj-F16.gguf"]);
    let text_only = setup.run(jet(), &["pull", "o/r", "--no-projector"], 0);
    assert_eq!(printed_files(&text_only), ["m-Q8_0.gguf"]);
    assert!(Path::new(text_only.stdout.trim()).starts_with(setup.home.path()));

    let both = setup.run(jet(), &["pull", "o/r"], 0);
    assert_eq!(printed_files(&both), ["m-Q8_0.gguf", "mmproj-F16.gguf"]);
    let token = setup.hub.take_downloads().remove(0).authorization;
    assert_eq!(token.as_deref(), Some("Bearer test-token"));
}

/// A library that makes every `flock` fail, as NFS and Lustre may.
#[cfg(target_os = "linux")]
fn library_without_locks(folder: &Path, errno: &str) -> std::path::PathBuf {
    let source =
        format!("#include <errno.h>\nint flock(int f, int o) {{ errno = {errno}; return -1; }}");
    let (mut compiler, library) = (Command::new("cc"), folder.join("no-locks.so"));
    compiler.args(["-shared", "-fPIC", "-x", "c", "-", "-o"]).arg(&library);
    Run::expect(compiler.write_stdin(source), 0);
    library
}

#[cfg(target_os = "linux")]
#[test]
fn several_pulls_at_once_succeed_on_a_file_system_with_no_locks() {
    let model = fs::read(tiny_model(Tiny::Llama)).unwrap();
    let repositories = [vec![("m.gguf", model)], Checkpoint::default().files().to_vec()];
    for errno in ["ENOLCK", "ENOSYS", "EOPNOTSUPP"] {
        for files in &repositories {
            let new_setup =
                || Setup { hub: MockHub::serving(files.clone()), home: TempDir::new().unwrap() };
            let pulled = |run: Run| fs::read(run.stdout.trim()).unwrap();
            let (usual, setup) = (new_setup(), new_setup());
            let expected = pulled(usual.run(jet(), &["pull", "o/r"], 0));
            let library = library_without_locks(usual.home.path(), errno);
            let pull = || {
                let mut command = jet();
                command.env("LD_PRELOAD", &library);
                assert!(pulled(setup.run(command, &["pull", "o/r"], 0)) == expected);
            };
            thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(pull))));
        }
    }
}

#[test]
fn a_failed_pull_exits_2_with_the_cause_and_prints_no_path() {
    let setup = Setup::holding(&["m.gguf"]);
    setup.hub.misbehave([Fault::FlipLastByte]);
    for (model, cause) in [("o/r", "wrong hash"), ("smollm", "unknown model"), ("x.gguf", "x.gguf")]
    {
        let run = setup.run(jet(), &["pull", model], 2);
        assert_contains(&run.stderr, cause);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn a_changed_model_is_refused_however_it_is_named_until_it_is_pulled_again() {
    let model = fs::read(tiny_model(Tiny::Llama)).unwrap();
    for hub in
        [MockHub::serving([("m.gguf", model)]), MockHub::serving(Checkpoint::default().files())]
    {
        let setup = Setup { hub, home: TempDir::new().unwrap() };
        let path = setup.run(jet(), &["pull", "o/r"], 0).stdout.trim().to_owned();
        setup.run(jet(), &["inspect", "--model", "o/r"], 0);
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(&path, bytes).unwrap();
        for command in ["judge", "inspect"] {
            let by_name = setup.run(jet(), &[command, "--model", "o/r"], 2);
            assert_contains(&by_name.stderr, "`jet pull o/r` replaces it");
            assert_contains(
                &setup.run(jet(), &[command, "--model-path", &path], 2).stderr,
                "damaged",
            );
        }
        setup.run(jet(), &["pull", "o/r"], 0);
        setup.run(jet(), &["inspect", "--model", "o/r"], 0);
    }
}

#[test]
fn a_model_that_is_cut_anywhere_says_how_to_repair_it() {
    let (setup, model) = (Setup::holding(&[]), fs::read(tiny_model(Tiny::Llama)).unwrap());
    let path = setup.home.path().join("cut.gguf");
    for length in (4..200).step_by(9).chain([500, 2000, model.len() / 2, model.len() - 100]) {
        fs::write(&path, &model[..length]).unwrap();
        let run = setup.run(jet(), &["judge", "--model-path", path.to_str().unwrap()], 2);
        assert_contains(&run.stderr, "download it again");
    }
}

#[test]
fn models_lists_names_and_the_cache_without_the_network() {
    let hub = MockHub::serving(Checkpoint::default().files());
    let setup = Setup { hub, home: TempDir::new().unwrap() };
    let pulled = setup.run(jet(), &["pull", "o/r:f16"], 0).stdout;
    setup.hub.take_requests();

    let table = setup.run(jet(), &["models"], 0).stdout;
    let default = table.lines().find(|line| line.starts_with("jet-2b")).unwrap();
    assert_contains(default, "5.07 GB");
    assert_contains(&table, "o/r:f16");
    let cached = setup.run(jet(), &["models", "--json"], 0).lines().pop().unwrap();
    assert_eq!(cached["cached"]["path"], pulled.trim());
    assert_eq!(cached["cached"]["bytes"], fs::metadata(pulled.trim()).unwrap().len());
    assert!(setup.hub.take_requests().is_empty());
}

#[cfg(unix)]
mod scripts {
    use super::*;
    use crate::support::JET;

    fn script(name: &str, models: &Path) -> Command {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts");
        let mut command = Command::new(folder.join(name));
        command.env("JET_BIN", JET).env("JET_MODELS_DIR", models);
        command
    }

    #[test]
    fn the_test_model_script_places_every_file_and_can_run_again() {
        let files = ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "mmproj-F16.gguf"];
        let setup = Setup::holding(&files);
        let models = setup.home.path().join("my models");
        for _ in 0..2 {
            let run = setup.run(script("download-test-model.sh", &models), &["o/r"], 0);
            assert_eq!(printed_files(&run), files);
            assert_eq!(fs::read_dir(&models).unwrap().count(), files.len());
        }
    }

    #[test]
    fn the_scripts_ask_for_their_pinned_models_and_stop_on_failure() {
        let setup = Setup::holding(&[]);
        let models = setup.home.path().join("models");
        for (name, file) in [
            ("download-test-model.sh", "Qwen3-0.6B-Q8_0.gguf"),
            ("download-accuracy-models.sh", "Qwen3.5-4B-Q4_K_M.gguf"),
        ] {
            assert_contains(&setup.run(script(name, &models), &[], 2).stderr, file);
            assert_contains(&setup.run(script(name, &models), &["--what"], 2).stderr, "usage");
        }
        assert!(!models.exists());
    }
}

#[test]
fn a_pull_waits_for_a_used_up_quota_and_for_no_other() {
    let setup = Setup::holding(&["m.gguf"]);
    setup.hub.misbehave([
        Fault::RateLimit(429, r#""resolvers";r=0;t=0"#),
        Fault::RateLimit(429, r#""resolvers";r=40;t=2"#),
        Fault::RateLimit(503, r#""resolvers";r=0;t=2"#),
    ]);
    let run = setup.run(jet(), &["pull", "o/r"], 0);
    assert_eq!(printed_files(&run), ["m.gguf"]);
    let pauses = run.stderr.lines().filter_map(|line| Some(line.split_once("again in ")?.1));
    assert_eq!(pauses.collect::<Vec<_>>(), ["1s", "0ns", "0ns"]);
}

/// A proxy on a loopback port that takes every tunnel to the hub, whatever host is asked for.
fn proxy_to(hub: &MockHub, is_socks: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, hub) = (listener.local_addr().unwrap(), hub.url().replace("http://", ""));
    let tunnel = move |mut client: TcpStream| -> io::Result<()> {
        let mut request = [0; 1024];
        let replies: &[&[u8]] = match is_socks {
            true => &[b"\x05\0", b"\x05\0\0\x01\0\0\0\0\0\0"],
            false => &[b"HTTP/1.1 200 OK\r\n\r\n"],
        };
        for reply in replies {
            let mut length = client.read(&mut request)?;
            while !is_socks && !request[..length].ends_with(b"\r\n\r\n") {
                client.read_exact(&mut request[length..=length])?;
                length += 1;
            }
            client.write_all(reply)?;
        }
        let mut server = TcpStream::connect(&hub)?;
        let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut server, &mut client)?;
        client.shutdown(Shutdown::Both)
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(tunnel(client))));
    format!("{}://{address}", if is_socks { "socks5h" } else { "http" })
}

/// The endpoint is a hub that holds nothing, so a pull succeeds only through the proxy.
#[test]
fn a_proxy_is_never_passed_by_and_sees_no_token_in_the_clear() {
    let behind = Setup::holding(&["m.gguf"]).hub;
    let (socks, http) = (proxy_to(&behind, true), proxy_to(&behind, false));
    let pull = |settings: &[(&str, &str)], status| {
        let (setup, mut command) = (Setup::holding(&["README.md"]), jet());
        for name in ["all_proxy", "http_proxy", "https_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command.envs(settings.iter().copied());
        setup.run(command, &["pull", "o/r"], status);
        setup.hub.take_requests().len()
    };
    assert_eq!(pull(&[("ALL_PROXY", &socks)], 0), 0);
    assert_eq!(pull(&[("ALL_PROXY", "socks5://127.0.0.1:1"), ("http_proxy", &http)], 0), 0);
    assert_eq!(pull(&[("ALL_PROXY", "no such://proxy")], 2), 0);
    assert!(pull(&[("ALL_PROXY", &socks), ("NO_PROXY", "127.0.0.1")], 2) > 0);
    let seen = behind.take_requests();
    assert!(!seen.is_empty() && seen.iter().all(|request| request.authorization.is_none()));
}
