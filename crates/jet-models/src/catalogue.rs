//! The models that have a name, each pinned to a revision and to the hash of every file.

use crate::adapter::{Adapter, JET_2B};
use crate::hub::{Listing, RemoteFile};
use crate::verifier::Digest;
use Origin::{Converted, ReadyMade};

/// The model that Jet uses when none is given.
pub const DEFAULT_MODEL: &str = jet_core::trained::NAME;

#[derive(Debug, PartialEq)]
pub(crate) struct Entry {
    pub name: &'static str,
    pub about: &'static str,
    pub repository: &'static str,
    revision: &'static str,
    pub adapter: Option<&'static Adapter>,
    pub origin: Origin,
    files: &'static [Pin],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// A GGUF file in this one quantisation.
    ReadyMade(&'static str),
    /// Safetensors, which convert to any. The bare name gives a file with this SHA-256.
    Converted(&'static str),
}

/// Path, size in bytes and SHA-256.
type Pin = (&'static str, u64, &'static str);

impl Entry {
    /// The hash that profiles and sidecars hold for the bare name, where Jet converts it.
    pub fn sha256(&self) -> Option<String> {
        let Converted(file) = self.origin else { return None };
        Some(self.adapter.map_or_else(|| file.into(), |adapter| adapter.sha256_on(file)))
    }

    pub fn listing(&self) -> Listing {
        let files = self.files.iter().map(|&(path, bytes, sha256)| RemoteFile {
            path: path.into(),
            bytes,
            digest: Digest::Sha256(sha256.into()),
        });
        Listing::new(self.repository, self.revision, files.collect())
    }
}

const SMOLLM2_TOKENIZER: Pin = (
    "tokenizer.json",
    2_104_556,
    "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
);
const SMOLLM2_TOKENIZER_CONFIG: Pin = (
    "tokenizer_config.json",
    3764,
    "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
);
const SMOLVLM_TOKENIZER: Pin = (
    "tokenizer.json",
    3_548_256,
    "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a",
);
const SMOLVLM_TOKENIZER_CONFIG: Pin = (
    "tokenizer_config.json",
    28336,
    "8a68fb58021bc3df79d70f3d5fa79d2e709083872be1f6965cc9bcd12f3ba66a",
);
const SMOLVLM_PREPROCESSOR_CONFIG: Pin = (
    "preprocessor_config.json",
    486,
    "6cb6e36d6fcb88ca1502c4a26750715dc3e7dedddc9a8f17b27d8d167d1457e7",
);

const GRANITE: Entry = Entry {
    name: "granite-3.3-2b",
    about: "what jet-2b is built on",
    repository: "ibm-granite/granite-3.3-2b-instruct",
    revision: "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    adapter: None,
    origin: Converted("d89ab1a58672c48c0f013651348947310068d3fa079481ae73fa58dbf172a9a3"),
    files: &[
        ("config.json", 787, "9202d328d8368958aab7dad89a8e6aa35c250b3a2eedd2d8850ee0bcceca65f6"),
        (
            "tokenizer.json",
            3_476_578,
            "91168e938f05796aa6dcca7e485e4b30ab52785320c7a6391ecef86e6c84681e",
        ),
        (
            "tokenizer_config.json",
            9930,
            "f65a6a5a911424c85f157c40cfbdf06e025814c755480ba2e998d7fba1178664",
        ),
        (
            "model-00001-of-00002.safetensors",
            4_999_999_840,
            "12880d33c0ad4726af5cf8c07406905f9b496253c58ee46f52be8bde8ccf2254",
        ),
        (
            "model-00002-of-00002.safetensors",
            67_121_712,
            "a8757c5bf7627933e7fddbd9bab0533491b4dc0962820e0617f356ca1a379ffa",
        ),
    ],
};

pub(crate) static CATALOGUE: &[Entry] = &[
    Entry {
        name: DEFAULT_MODEL,
        about: "the default: Granite, trained to decide",
        adapter: Some(&JET_2B),
        ..GRANITE
    },
    GRANITE,
    Entry {
        name: "smollm3-3b",
        about: "trained to think",
        repository: "HuggingFaceTB/SmolLM3-3B",
        revision: "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        adapter: None,
        origin: Converted("81a5264feca879d9cf2acd8bd21e4af7b5bab37ddb7156023d4f6c00d2fa354f"),
        files: &[
            (
                "config.json",
                1915,
                "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
            ),
            (
                "tokenizer.json",
                17_208_819,
                "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
            ),
            (
                "tokenizer_config.json",
                50_387,
                "59a64b39f05ee0acf7479bbccf99a44d9e481c1a4a494eb03838ae3c35eb29be",
            ),
            (
                "chat_template.jinja",
                5572,
                "a67c8ce5792ac7cabbdd2c00d55bcea8e5f634408502ac27473e5a02366cab39",
            ),
            (
                "model-00001-of-00002.safetensors",
                4_966_315_264,
                "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
            ),
            (
                "model-00002-of-00002.safetensors",
                1_183_919_744,
                "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
            ),
        ],
    },
    Entry {
        name: "smollm2-1.7b",
        about: "a little faster, much less accurate",
        repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        revision: "31b70e2e869a7173562077fd711b654946d38674",
        adapter: None,
        origin: Converted("5c8f39ea0fa1f5a57a0b37f834acd420b81d72717c7d0d3a91bcf425207feb6f"),
        files: &[
            (
                "config.json",
                908,
                "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea",
            ),
            SMOLLM2_TOKENIZER,
            SMOLLM2_TOKENIZER_CONFIG,
            (
                "model.safetensors",
                3_422_777_952,
                "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
            ),
        ],
    },
    Entry {
        name: "smollm2-360m",
        about: "fast; needs a profile and an easy task",
        repository: "HuggingFaceTB/SmolLM2-360M-Instruct",
        revision: "a10cc1512eabd3dde888204e902eca88bddb4951",
        adapter: None,
        origin: Converted("59b180bd5444e15c5a4beb993473acdb18711531233ddba20d72fe5b01ed9023"),
        files: &[
            (
                "config.json",
                846,
                "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
            ),
            SMOLLM2_TOKENIZER,
            SMOLLM2_TOKENIZER_CONFIG,
            (
                "model.safetensors",
                723_674_912,
                "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
            ),
        ],
    },
    Entry {
        name: "smollm2-135m",
        about: "for tests, not for answers",
        repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
        revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        adapter: None,
        origin: Converted("992bdce979049886419387309f53c547a06de36b853c641b13a41b172f3b4d3d"),
        files: &[
            (
                "config.json",
                861,
                "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
            ),
            SMOLLM2_TOKENIZER,
            SMOLLM2_TOKENIZER_CONFIG,
            (
                "model.safetensors",
                269_060_552,
                "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
            ),
        ],
    },
    Entry {
        name: "smolvlm-256m",
        about: "reads images",
        repository: "HuggingFaceTB/SmolVLM-256M-Instruct",
        revision: "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
        adapter: None,
        origin: Converted("af7f54df938930766a6b350b2f0c8a62f4b106b66bdb059327544071e112d1cb"),
        files: &[
            (
                "config.json",
                7353,
                "b70fb4bfde88df9eeebc9d8ff523733b8bf70d6c9b06c610325960e06ae9db52",
            ),
            SMOLVLM_TOKENIZER,
            SMOLVLM_TOKENIZER_CONFIG,
            SMOLVLM_PREPROCESSOR_CONFIG,
            (
                "model.safetensors",
                513_028_808,
                "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
            ),
        ],
    },
    Entry {
        name: "smolvlm-500m",
        about: "reads images; larger",
        repository: "HuggingFaceTB/SmolVLM-500M-Instruct",
        revision: "753c1752602b5e739af7a7fa6947a635051897a3",
        adapter: None,
        origin: Converted("21a3a18f7f6199467573ac97bac1884bd6f1efa1b46f2e2134d206c61c9952b0"),
        files: &[
            (
                "config.json",
                7339,
                "daacbbca6af3c34e50466c72aed2df4553a08084f6a0551d4ae420a241cb66c6",
            ),
            SMOLVLM_TOKENIZER,
            SMOLVLM_TOKENIZER_CONFIG,
            SMOLVLM_PREPROCESSOR_CONFIG,
            (
                "processor_config.json",
                68,
                "e7bff42da73ae9eec9042ef20e066e11f1ee20f025358ff79131e3c0fb549b46",
            ),
            (
                "model.safetensors",
                1_015_025_832,
                "d05b567eeaf534e83d375551f068ed57b5f52d37c657197f644af5ef9db091a2",
            ),
        ],
    },
    Entry {
        name: "qwen3-0.6b",
        about: "can think; not yet run with Jet",
        repository: "Qwen/Qwen3-0.6B-GGUF",
        revision: "23749fefcc72300e3a2ad315e1317431b06b590a",
        adapter: None,
        origin: ReadyMade("q8_0"),
        files: &[(
            "Qwen3-0.6B-Q8_0.gguf",
            639_446_688,
            "9465e63a22add5354d9bb4b99e90117043c7124007664907259bd16d043bb031",
        )],
    },
    Entry {
        name: "qwen3.5-4b",
        about: "hybrid, reads images; not yet run with Jet",
        repository: "unsloth/Qwen3.5-4B-GGUF",
        revision: "e87f176479d0855a907a41277aca2f8ee7a09523",
        adapter: None,
        origin: ReadyMade("q4_k_m"),
        files: &[
            (
                "Qwen3.5-4B-Q4_K_M.gguf",
                2_740_937_888,
                "00fe7986ff5f6b463e62455821146049db6f9313603938a70800d1fb69ef11a4",
            ),
            (
                "mmproj-F16.gguf",
                672_423_616,
                "cd88edcf8d031894960bb0c9c5b9b7e1fea6ebee02b9f7ce925a00d12891f864",
            ),
        ],
    },
    Entry {
        name: "qwen3.6-35b-a3b",
        about: "mixture of experts, reads images; not yet run with Jet",
        repository: "ggml-org/Qwen3.6-35B-A3B-GGUF",
        revision: "baec3ebee244827cda0f4557eafa8b28f7545fa6",
        adapter: None,
        origin: ReadyMade("q4_k_m"),
        files: &[
            (
                "Qwen3.6-35B-A3B-Q4_K_M.gguf",
                20_419_565_568,
                "671e47e0ec53c665d048b98c3ecbfd5236b5ca9c3e02ed19fc8f81f7b85140c7",
            ),
            (
                "mmproj-Qwen3.6-35B-A3B-Q8_0.gguf",
                614_194_304,
                "904cbf8c8e876220066ab3bf676c7efa40f3da372276fdaf8b01d2fb2a37a51d",
            ),
        ],
    },
];

#[cfg(test)]
mod tests {
    use std::fs;

    use jet_testkit::{MockHub, OtherPrograms};

    use super::*;
    use crate::spec::{Kind, ModelSpec};
    use crate::{OtherFolders, Store};

    /// The real ready-made models are gigabytes. Each of these files holds one word.
    const READY_MADE: Entry = Entry {
        name: "ready-made",
        about: "",
        repository: "o/r",
        revision: MockHub::REVISION,
        adapter: None,
        origin: ReadyMade("q8_0"),
        files: &[
            ("m-Q8_0.gguf", 4, "982d9e3eb996f559e633f4d194def3761d909f5a3b647d1a851fead67c32c9d1"),
            (
                "mmproj-F16.gguf",
                3,
                "47c215b5f70eb9c9b4bcb2c027007d6cf38a899f40d1d1da6922e49308b15b69",
            ),
        ],
    };

    #[test]
    fn pinned_files_are_used_external_and_only_a_missing_projector_is_fetched() {
        let hub = MockHub::serving([("mmproj-F16.gguf", b"eye".to_vec())]);
        let (home, others) = (tempfile::tempdir().unwrap(), OtherPrograms::default());
        let folders = OtherFolders { lm_studio: others.folders().lm_studio, ..Default::default() };
        let store = Store::at(home.path()).with_hub(&hub.url(), None).with_other_folders(folders);
        let spec = ModelSpec { kind: Kind::Named(&READY_MADE), quant: None };
        let resolve = |with_projector| store.resolve(&spec, with_projector, &drop).unwrap();

        let model = others.add_to_lm_studio("o/r/m-Q8_0.gguf", "text");
        let projector = others.add_to_lm_studio("o/r/mmproj-F16.gguf", "eye");
        assert_eq!(
            (resolve(true).model, resolve(true).projector),
            (model.clone(), Some(projector.clone()))
        );
        fs::write(projector, "another projector").unwrap();
        assert_eq!(resolve(false).projector, None);
        assert!(store.is_cached(&spec, false).unwrap() && !store.is_cached(&spec, true).unwrap());
        assert!(hub.take_requests().is_empty());

        let files = resolve(true);
        assert_eq!(files.model, model);
        assert!(files.projector.unwrap().starts_with(home.path()));
        assert!(store.is_cached(&spec, true).unwrap());
        assert_eq!(hub.take_requests().len(), 1);
    }
}
