//! `--server`: the commands as clients of a running server.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use jet_testkit::{Tiny, tiny_model};
use serde_json::json;

use super::Server;
use crate::fixtures::{Folder, Session, assert_close, judge, numbered_requests, request};
use crate::support::{JET, Run, assert_contains, jet, jet_with_model};

const ASKING: [&str; 4] =
    ["ask Late? rows.txt", "filter Late? rows.txt", "rank Late? rows.txt", "judge requests.jsonl"];

fn folder() -> Folder {
    let rows: String =
        (0..70).map(|row| format!("Parcel {row} left on day {}\n", 7 * row)).collect();
    let long = "word ".repeat(600);
    Folder::with(&[
        ("rows.txt", &rows[..200]),
        ("many.txt", &rows),
        ("bad.txt", &format!("Late\n{long}\n\nEarly\n")),
        ("rows.csv", "text,label,shop\nLate again,1,a\n,,b\nOn time,0,c\n"),
        ("folder/a.txt", "Late"),
        ("folder/b.html", "<p>Early</p>"),
        (
            "requests.jsonl",
            &format!("{}{{\n{}\n", numbered_requests(40), request("long", long.as_str())),
        ),
    ])
}

fn client(url: &str) -> assert_cmd::Command {
    let mut command = jet();
    command.env("JET_SERVER", url).env_remove("JET_API_KEY");
    command
}

/// The same words, with numbers that differ only by the rounding of another batch.
#[track_caller]
fn assert_alike(left: &str, right: &str) {
    let words = |text: &str| {
        let pieces = text.split([',', ':', '{', '}', '[', ']', '\t', '\n']);
        json!(Vec::from_iter(pieces.map(|it| it.parse::<f64>().map_or(json!(it), |it| json!(it)))))
    };
    assert_close(&words(left), &words(right));
}

/// Runs each command with a model that has these settings, and then through a server that has them.
fn assert_same_either_way(folder: &Folder, settings: &[&str], server: &Server, commands: &[&str]) {
    for words in commands {
        let (subcommand, flags) = words.split_once(' ').unwrap();
        let mut own = jet_with_model(subcommand, &tiny_model(Tiny::Llama));
        let own = own.args(settings).args(flags.split(' ')).current_dir(folder.path(""));
        let own = Run::from(own.output().unwrap());
        let through = format!("{words} --server http://{}", server.address);
        let through = folder.run(jet(), &through, own.status.unwrap());
        assert_alike(&through.stdout, &own.stdout);
        let errors = |run: &Run| {
            Vec::from_iter(
                run.stderr.lines().filter(|it| it.starts_with("error")).map(String::from),
            )
        };
        assert_eq!(errors(&through), errors(&own), "{words}");
    }
}

#[test]
fn every_command_prints_and_ends_as_with_a_model_of_its_own() {
    let commands = [
        "ask Late? rows.txt --json",
        "ask Late? --text Late --threshold 1",
        "ask Late? --text Late --threshold 0",
        "ask Late? bad.txt",
        "ask Who? --options a,b folder/b.html",
        "ask What? --tags a,b rows.txt --json",
        "filter Late? many.txt --threshold 0 -n --show-weights",
        "filter Late? many.txt --threshold 1",
        "filter Late? many.txt rows.txt --threshold 0 --max-count 2",
        "filter Late? bad.txt folder --threshold 0 --json",
        "rank How? --levels low,high folder --show-weights",
        "judge requests.jsonl",
        "judge many.txt --question Late? --sample 5 --seed 3",
        "judge rows.csv --question Late? --review",
        "judge bad.txt --question Late? --output-format csv",
    ];
    let folder = folder();
    for more in [&[][..], &["--windows", "32"], &["--max-state-tokens", "32"], &["--explain"]] {
        let settings = [&["--context-size", "512"], more].concat();
        assert_same_either_way(&folder, &settings, &Server::start(&settings), &commands);
    }
}

#[test]
fn the_servers_profile_brings_its_questions_and_columns() {
    let rows = (0..24).map(|row| format!("{} {row},{},x\n", ["Late", "Early"][row % 2], row % 2));
    let folder =
        Folder::with(&[("fit.csv", &format!("text,truth,shop\n{}", String::from_iter(rows)))]);
    let flags =
        "fit.csv --question Late? --label-column truth --state-columns text -o profile.json";
    folder.run(jet_with_model("learn", &tiny_model(Tiny::Llama)), flags, 0);
    let profile = folder.path("profile.json");
    let settings = ["--profile", profile.to_str().unwrap()];
    let commands =
        ["judge fit.csv --output-format csv", "filter Late? fit.csv --threshold 0 --json"];
    assert_same_either_way(&folder, &settings, &Server::start(&settings), &commands);
}

#[test]
#[cfg(feature = "vision")]
fn images_are_read_by_the_client() {
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let (folder, flag) = (folder(), format!("--mmproj-path {}", projector.display()));
    folder.write("red.png", crate::vision::png(crate::vision::RED, 96, 96));
    let server = Server::spawn(Server::command(&model).args(flag.split(' ')));
    let own = folder.run(jet_with_model("rank", &model), &format!("Red? red.png --json {flag}"), 0);
    let through = folder.run(client(&server.address), "rank Red? red.png --json", 0);
    assert_alike(&through.stdout, &own.stdout);
    let blind = folder.run(client(&Server::start(&[]).address), "ask Red? red.png", 2);
    assert_contains(&blind.stderr, "reads only text");
}

/// Gives every request the same reply.
fn stranger(reply: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(reply.as_bytes()));
        }
    });
    address
}

#[test]
fn a_server_that_cannot_answer_is_a_failure_and_never_a_no() {
    let keyed = Server::spawn(Server::command(&tiny_model(Tiny::Llama)).env("JET_API_KEY", "key"));
    let folder = folder();
    let stopped = Server::start(&[]).address.clone();
    for (url, words) in [
        (stopped, "cannot use the server"),
        (keyed.address.clone(), "JET_API_KEY"),
        (stranger(""), "cannot use the server"),
        (stranger("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}"), "jet serve"),
        (stranger("HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n"), "502"),
        ("ftp://127.0.0.1".into(), "not the address"),
    ] {
        for command in ASKING {
            let run = folder.run(client(&url), command, 2);
            assert_contains(&run.stderr, words);
            assert_eq!(run.stdout, "");
        }
    }
    // A proxy for downloads gets neither the rows nor the key.
    let proxy = stranger("");
    for url in ["{}", "http://{}/", "http://{}/v1/systemone"] {
        let mut command = client(&url.replace("{}", &keyed.address));
        command.env("JET_API_KEY", "key").env("http_proxy", &proxy).env("ALL_PROXY", &proxy);
        command.env_remove("no_proxy").env_remove("NO_PROXY");
        folder.run(command, "ask Late? rows.txt --threshold 0", 0);
    }
}

#[test]
fn a_server_that_goes_away_ends_the_run_and_writes_off_no_row() {
    let folder = Folder::with(&[("in.jsonl", &numbered_requests(3000))]);
    let server = Server::start(&[]);
    let mut run = Command::new(JET);
    run.args(["judge", "in.jsonl", "-o", "out.jsonl", "--server", &server.address]);
    let mut run = run.current_dir(folder.path("")).stderr(Stdio::null()).spawn().unwrap();
    server.await_health(|counts| counts["answered"].as_u64() > Some(100));
    drop(server);
    assert_eq!(run.wait().unwrap().code(), Some(2));
    let written = folder.read("out.jsonl");
    assert!(written.lines().count() < 3000 && !written.contains("error"));

    let resume = "judge in.jsonl -o out.jsonl --resume";
    let other = folder.run(client(&Server::start(&["--scoring", "sum"]).address), resume, 2);
    assert_contains(&other.stderr, "this run differs");
    folder.run(client(&Server::start(&[]).address), &format!("{resume} --limit 2000"), 0);
    folder.run(judge(), "in.jsonl -o out.jsonl --resume", 0);
    assert_alike(&folder.read("out.jsonl"), &folder.run(judge(), "in.jsonl", 0).stdout);
}

#[test]
#[cfg(unix)]
fn a_server_that_hangs_or_comes_back_with_other_settings_ends_the_run() {
    let answered_once = |server: &Server| {
        let mut session =
            Session::start(Command::new(JET).args(["judge", "--server", &server.address]));
        assert!(session.ask(request(1, "a"))["answers"].is_object());
        session
    };
    let assert_ends = |mut session: Session| {
        session.send(&format!("{}\n", request(2, "b")));
        assert_eq!(session.finish(), Some(2));
    };
    let again = |old: Server, flags: &[&str]| {
        let port = old.address.rsplit(':').next().unwrap().to_owned();
        drop(old);
        Server::spawn(Server::on_port(&port, &tiny_model(Tiny::Llama)).args(flags))
    };
    let server = Server::start(&[]);
    let mut session = answered_once(&server);
    let same = again(server, &[]);
    assert!(session.ask(request(2, "b"))["answers"].is_object());
    let other = again(same, &["--scoring", "sum"]);
    assert_ends(session);

    let session = answered_once(&other);
    let stop = Command::new("kill").args(["-STOP", &other.process.id().to_string()]).status();
    assert!(stop.unwrap().success());
    assert_ends(session);
}

#[test]
fn a_full_queue_only_delays_and_an_open_input_is_answered() {
    let (server, folder) = (Server::start(&["--max-queue", "4"]), folder());
    let run = folder.run(client(&server.address), "filter Late? many.txt --threshold 0", 0);
    assert_eq!(run.stdout, folder.read("many.txt"));
    let mut session =
        Session::start(Command::new(JET).args(["judge", "--server", &server.address]));
    assert_eq!(session.ask(request(1, "a"))["request_id"], 1);
    assert_eq!(session.finish(), Some(0));
}

#[test]
fn a_flag_that_the_server_would_not_follow_is_refused() {
    let (server, folder) = (Server::start(&[]), folder());
    let for_all = ["--model x", "--scoring sum", "--profile p", "--debias", "--backend auto"];
    let each = ASKING.iter().flat_map(|command| for_all.map(|flag| (*command, flag)));
    for (command, flag) in each.chain([(ASKING[1], "--agreement 0.9"), (ASKING[3], "--stats s")]) {
        let run = folder.run(client(&server.address), &format!("{command} {flag}"), 2);
        assert_contains(&run.stderr, flag.split(' ').next().unwrap());
        assert_contains(&run.stderr, "JET_SERVER");
    }
    assert_contains(&folder.run(jet(), "ask Late? rows.txt --server=", 2).stderr, "empty");

    // An empty variable names no server, and saved answers need none.
    let mut own = judge();
    own.env("JET_SERVER", "");
    folder.run(own, "rows.txt --question Late? -o saved.jsonl", 0);
    folder.run(client(&stranger("")), "judge rows.txt --question Late? --answers saved.jsonl", 0);
}
