use std::io::Cursor;

use jet_models::import::{Importer, Part, Quant, Weights};
use jet_models::{ModelError, ModelSpec, Store};
use jet_testkit::{Checkpoint, real_model};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::assert_fails;

pub fn convert(checkpoint: &Checkpoint, quant: Quant) -> Result<Vec<u8>, ModelError> {
    convert_files(checkpoint.files(), quant)
}

fn convert_files(files: [(&str, Vec<u8>); 3], quant: Quant) -> Result<Vec<u8>, ModelError> {
    let [config, tokenizer, (_, weights)] = files;
    let importer = Importer::new("model", &[config, tokenizer].into())?;
    let (mut gguf, mut weights) = (Vec::new(), Weights::open(vec![Cursor::new(weights)])?);
    importer.write(Part::Model, &mut weights, quant, 0, &mut gguf, &|_, _| ()).map(|()| gguf)
}

fn convert_changed(change: impl FnOnce(&mut Checkpoint)) -> Result<Vec<u8>, ModelError> {
    let mut checkpoint = Checkpoint::default();
    change(&mut checkpoint);
    convert(&checkpoint, Quant::Q8_0)
}

/// Calibration profiles name these hashes. If the importer's output must change, change the
/// cache's layout version with it.
#[test]
fn conversion_always_gives_the_same_bytes() {
    let home = tempfile::tempdir().unwrap();
    let hash = |path: &std::path::Path| Store::at(home.path()).sha256(path).unwrap();
    let tiny = home.path().join("tiny.gguf");
    std::fs::write(&tiny, convert(&Checkpoint::default(), Quant::Q8_0).unwrap()).unwrap();
    assert_eq!(hash(&tiny), "9f80a69d8cbdc8e02abfee1130639e7a0eaf25ec710ae8f83c186469a51b1b72");
    assert_eq!(
        hash(&real_model("smollm2-135m:f16").model),
        "ae088dcbb8f3829f357e873bcef2b1773d126db9b7f68592fd5e280e6cda6359"
    );
    let small = hash(&real_model("smollm2-135m").model);
    assert_eq!(ModelSpec::name_of("an alias", &small).as_deref(), Some("smollm2-135m"));
    let vision = real_model("smolvlm-256m");
    assert_eq!(
        hash(&vision.model),
        "af7f54df938930766a6b350b2f0c8a62f4b106b66bdb059327544071e112d1cb"
    );
    assert_eq!(
        hash(&vision.projector.unwrap()),
        "31771c777e0f88cb41fa374d8787d081e647c16ecdb48133eb90544e916028f1"
    );
}

/// The named models of these families are too large to convert in every run.
#[test]
fn so_does_that_of_granite_and_smollm3() {
    let home = tempfile::tempdir().unwrap();
    let hashes = ["granite", "smollm3"].map(|family| {
        let path = home.path().join(family);
        let bytes = convert_changed(|it| it.config["model_type"] = json!(family)).unwrap();
        std::fs::write(&path, bytes).unwrap();
        Store::at(home.path()).sha256(&path).unwrap()
    });
    assert_eq!(
        hashes,
        [
            "f449aad402d5efd193adb6f836366b9f0edf6209513e39ed33cebdfbe83bb008",
            "514bc3302482612d528a1cacee1c5b3db0e1fc124867aa06fecd674b5f647cff"
        ]
    );
}

#[test]
fn so_does_that_to_each_of_the_other_precisions() {
    let home = tempfile::tempdir().unwrap();
    let hashes = [Quant::Q4_0, Quant::Q4K, Quant::Q4KM].map(|quant| {
        let path = home.path().join(quant.to_string());
        std::fs::write(&path, convert(&Checkpoint::default(), quant).unwrap()).unwrap();
        Store::at(home.path()).sha256(&path).unwrap()
    });
    assert_eq!(
        hashes,
        [
            "7b1431a3441abe9ad2e144e4edbb9b3e0f1fdcfb94be2dab0844cad058ae4389",
            "ae61024a6b6456261940a9e95c53b454f0f6a40a7c0391ab8101f781e22ed33b",
            "45da4b43479ab662d3ef7ea8367bb8c680c921661fe6b6b5350e894ec6af7501"
        ]
    );
}

#[test]
fn fewer_bits_make_a_smaller_file() {
    let size = |quant| convert(&Checkpoint::default(), quant).unwrap().len();
    // Rows too short for Q4_K take five bits.
    assert!(
        [Quant::Q4_0, Quant::Q4K, Quant::Q8_0, Quant::F16].map(size).is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn both_spellings_of_merges_and_of_rope_settings_agree() {
    let scaling = json!({"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0,
        "high_freq_factor": 4.0, "original_max_position_embeddings": 64});
    let old = convert_changed(|it| {
        it.config["rope_theta"] = json!(500.0);
        it.config["rope_scaling"] = scaling.clone();
    });
    let new = convert_changed(|it| {
        it.config["rope_parameters"] = scaling.clone();
        it.config["rope_parameters"]["rope_theta"] = json!(500.0);
        it.tokenizer["model"]["merges"] = json!([["a", "b"]]);
    });
    let gguf = old.unwrap();
    assert!(gguf == new.unwrap());

    // The last tensor holds the divisors of the frequencies. These are transformers' own.
    let divisors = gguf[gguf.len() - 32..].as_chunks().0.iter().copied().map(f32::from_le_bytes);
    for (found, wanted) in divisors.zip([1.0, 1.0, 2.1664, 8.0, 8.0, 8.0, 8.0, 8.0]) {
        assert!((found - wanted).abs() < 1e-3, "{found} is not {wanted}");
    }
}

#[test]
fn a_size_that_is_left_out_is_that_of_the_familys_class() {
    for (family, key, expected) in [
        ("llama", "vocab_size", "says [32000, 32]"),
        ("llama", "hidden_size", "says [264, 4096]"),
        ("granite", "intermediate_size", "says [11008, 32]"),
        ("granite", "num_hidden_layers", "no tensor model.layers.1"),
        ("llama", "num_attention_heads", "q_proj.weight is [32, 32], but config.json says [512,"),
        ("smollm3", "num_attention_heads", "says [256, 32]"),
        ("smollm3", "hidden_size", "says [264, 2048]"),
        ("smollm3", "vocab_size", "says [128256, 32]"),
        ("smollm3", "num_key_value_heads", "num_key_value_heads is 4"),
    ] {
        let change = |it: &mut Checkpoint| {
            it.config["model_type"] = json!(family);
            it.config["head_dim"] = json!(16);
            it.config.as_object_mut().unwrap().remove(key).unwrap();
        };
        assert_fails(convert_changed(change), expected);
    }
}

#[test]
fn settings_that_would_give_wrong_answers_are_refused() {
    for (key, value, expected) in [
        ("attention_bias", json!(true), "GGUF build"),
        ("hidden_act", json!("gelu"), "GGUF build"),
        ("quantization_config", json!({}), "GGUF build"),
        ("rope_scaling", json!({"type": "yarn"}), "GGUF build"),
        ("num_attention_heads", json!(0), "num_attention_heads is 0"),
        ("num_key_value_heads", json!(3), "num_key_value_heads is 3"),
        ("head_dim", json!(15), "odd"),
        ("hidden_size", json!(64), "config.json says [264, 64]"),
        ("num_hidden_layers", json!(2), "no tensor model.layers.1"),
        ("tie_word_embeddings", json!(false), "no tensor lm_head"),
        ("vocab_size", json!(200), "beyond the vocab_size"),
        ("rms_norm_eps", json!(0), "not positive"),
    ] {
        assert_fails(convert_changed(|it| it.config[key] = value), expected);
    }
}

#[test]
fn settings_of_granite_and_smollm3_that_llama_cpp_would_misread_are_refused() {
    for (family, key, value, expected) in [
        ("granite", "residual_multiplier", json!(0), "not positive"),
        ("granite", "logits_scaling", json!("8"), "config.json is invalid"),
        ("smollm3", "no_rope_layers", json!([0]), "every fourth"),
        ("smollm3", "no_rope_layer_interval", json!(2), "every fourth"),
        ("smollm3", "use_sliding_window", json!(true), "GGUF build"),
        ("smollm3", "rope_scaling", json!({"type": "yarn", "factor": 2.0}), "GGUF build"),
    ] {
        let of_family = |it: &mut Checkpoint| it.config["model_type"] = json!(family);
        convert_changed(of_family).unwrap();
        let change = |it: &mut Checkpoint| {
            of_family(it);
            it.config[key] = value;
        };
        assert_fails(convert_changed(change), expected);
    }
}

#[test]
fn tokenizers_that_llama_cpp_would_misread_are_refused() {
    for (pointer, value, expected) in [
        ("/model", json!({"type": "Unigram", "vocab": []}), "GGUF build"),
        ("/pre_tokenizer/type", json!("Metaspace"), "GGUF build"),
        ("/pre_tokenizer/add_prefix_space", json!(true), "GGUF build"),
        ("/model/vocab/a", json!(0), "two tokens"),
        ("/added_tokens/0/content", json!("a"), "repeated"),
        ("/added_tokens/0/content", json!("\0"), "NUL"),
    ] {
        let change = |it: &mut Checkpoint| *it.tokenizer.pointer_mut(pointer).unwrap() = value;
        assert_fails(convert_changed(change), expected);
    }
}

#[test]
fn ignore_merges_must_be_what_llama_cpp_assumes_of_the_splitter() {
    let bytes = |splits| json!({"type": "ByteLevel", "use_regex": splits});
    let pattern = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
    for (steps, assumed) in [
        (json!([bytes(true)]), false),
        (json!([{"type": "Digits", "individual_digits": true}, bytes(true)]), false),
        (json!([{"type": "Split", "pattern": {"Regex": pattern}}, bytes(false)]), true),
    ] {
        for own in [None, Some(false), Some(true)] {
            let result = convert_changed(|it| {
                it.tokenizer["pre_tokenizer"] = json!({"pretokenizers": steps});
                own.inspect(|own| it.tokenizer["model"]["ignore_merges"] = json!(own));
            });
            match own.unwrap_or(false) == assumed {
                true => drop(result.unwrap()),
                false => assert_fails(result, &format!("ignore_merges is {}", !assumed)),
            }
        }
    }
}

#[test]
fn weights_that_do_not_fit_half_precision_are_refused() {
    for value in [f32::NAN, f32::NEG_INFINITY, 1e6] {
        assert_fails(convert_changed(|it| it.tensors[0].2[5] = value), "token_embd");
    }
}

fn odd_value() -> impl Strategy<Value = Value> {
    let values =
        json!([null, true, -1, 0, 1, 2, 3, 16, 512, 65536, u32::MAX, u64::MAX, 1e300, "", [], {}]);
    select(values.as_array().unwrap().clone())
}

proptest! {
    #![proptest_config(jet_testkit::seeded())]

    #[test]
    fn odd_settings_give_a_gguf_or_an_error(
        changes in prop::collection::vec((any::<Index>(), odd_value()), 1..3),
    ) {
        let result = convert_changed(|it| {
            let mut settings: Vec<_> = it.config.as_object_mut().unwrap().values_mut().collect();
            for (index, value) in changes {
                **index.get_mut(&mut settings) = value;
            }
        });
        prop_assert!(result.ok().is_none_or(|gguf| gguf.starts_with(b"GGUF")));
    }

    #[test]
    fn a_damaged_header_gives_a_gguf_or_an_error(at in 0..1000usize, byte in b'0'..=b'9') {
        let mut files = Checkpoint::default().files();
        files[2].1[at] = byte;
        let result = convert_files(files, Quant::Q4K);
        prop_assert!(result.ok().is_none_or(|gguf| gguf.starts_with(b"GGUF")));
    }

    #[test]
    fn a_cut_file_is_an_error(file in 0..3usize, length: Index) {
        let mut files = Checkpoint::default().files();
        let (_, bytes) = &mut files[file];
        bytes.truncate(length.index(bytes.len()));
        prop_assert!(convert_files(files, Quant::Q8_0).is_err());
    }
}
