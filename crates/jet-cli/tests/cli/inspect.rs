use jet_testkit::{CHATML_WITH_THINKING, Tiny, TinyModel, real_model, tiny_model};

use crate::fixtures::Folder;
use crate::support::{Run, assert_contains, jet, jet_with_model};

#[test]
fn with_no_model_it_describes_the_machine() {
    let text = Run::expect(jet().arg("inspect"), 0).stdout;
    assert!(text.lines().any(|line| line.contains("backends") && line.contains("cpu")), "{text}");
    assert!(Run::expect(jet().args(["inspect", "--json"]), 0).lines()[0]["model"].is_null());
}

#[test]
fn it_gives_a_models_architecture_context_thinking_and_memory() {
    let inspect = |model, context: &str| {
        let mut command = jet();
        command.args(["inspect", "--json", "--context-size", context, "--model-path"]).arg(model);
        Run::expect(&mut command, 0).lines()[0]["model"].clone()
    };
    let thinker = TinyModel::new(Tiny::Qwen3).chat_template(Some(CHATML_WITH_THINKING)).build();
    let (small, large) = (inspect(&thinker, "256"), inspect(&thinker, "4096"));
    assert_eq!(small["architecture"], "qwen3");
    assert_eq!(small["trained_context"], 8192);
    assert_eq!(small["thinking"], true);
    assert!(small["full_context_bytes"].as_u64() < large["full_context_bytes"].as_u64());
    assert_eq!(inspect(&tiny_model(Tiny::Llama), "256")["thinking"], false);
}

#[test]
fn a_named_model_is_inspected_only_from_the_cache() {
    let name = "smollm2-135m:f16";
    let home = Folder::with(&[]);
    let run = Run::expect(jet().env("JET_HOME", home.path("jet")).args(["inspect", name]), 2);
    assert_contains(&run.stderr, "jet pull smollm2-135m:f16");
    assert!(!home.path("jet").exists());

    real_model(name);
    assert_contains(&Run::expect(jet().args(["inspect", "--model", name]), 0).stdout, "llama");
}

#[test]
fn the_cache_is_as_large_as_llama_cpp_makes_it() {
    let by_layer = TinyModel::new(Tiny::Llama).metadata("llama.attention.head_count", vec![2, 2]);
    let listed = TinyModel::new(Tiny::Qwen35)
        .metadata("qwen35.full_attention_interval", 1u32)
        .metadata("qwen35.attention.recurrent_layers", vec![1, 0]);
    let others = [tiny_model(Tiny::Lfm2), by_layer.build(), listed.build()];
    for model in Tiny::ALL.map(tiny_model).into_iter().chain(others) {
        let mut judge = jet_with_model("judge", &model);
        let log = Run::expect(judge.args(["--verbose", "--context-size", "256"]), 0).stderr;
        let mebibytes = log.lines().filter_map(|line| {
            line.split_once("llama_kv_cache: size =")?
                .1
                .split_once("MiB")?
                .0
                .trim()
                .parse::<f64>()
                .ok()
        });
        let made = mebibytes.sum::<f64>() * f64::from(1 << 20) / 256.0;
        let report = Run::expect(jet().args(["inspect", "--json", "--model-path"]).arg(&model), 0);
        let said = report.lines()[0]["model"]["cache_bytes_per_token"].as_f64().unwrap();
        // The log rounds to hundredths.
        assert!((said / made - 1.0).abs() < 0.1, "{}: {said}, not {made}", model.display());
    }
}
