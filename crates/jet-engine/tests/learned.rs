//! A stored profile of version 2 gives the answers that it gave when it was written.

use std::path::Path;

use jet_engine::{Engine, EngineConfig, Request, Response};

#[test]
fn a_learned_profile_chooses_its_model_and_answers_as_it_did() {
    jet_testkit::real_model("smollm2-135m");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frozen/learned");
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let config = EngineConfig::cpu().calibration(folder.join("profile.json")).threads(1);
    let mut engine = Engine::load(config).unwrap();
    for (request, then) in read("in.jsonl").lines().zip(read("out.jsonl").lines()) {
        let then: Response = serde_json::from_str(then).unwrap();
        let now = engine.decide(&Request::from_json(request).unwrap()).unwrap();
        assert_eq!(now.usage, then.usage);
        let [now, then] = [now, then].map(|it| it.answers["topic"].weights());
        assert!(now.iter().zip(&then).all(|(a, b)| (a - b).abs() < 0.05), "{now:?} {then:?}");
    }
    assert_eq!(engine.stats().decisions, 4);
    assert!(engine.stats().layers_skipped > 0.0);
}
