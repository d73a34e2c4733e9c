//! Released profiles must keep their meaning. Change neither the file nor these numbers.

use jet_core::profile::Profile;
use jet_core::{Question, Scoring};
use serde_json::{Value, json};

#[test]
fn a_version_1_profile_opens_and_gives_the_same_adjustments() {
    let profile = Profile::from_json(include_str!("../../../../tests/frozen/profile-v1.json"));
    let profile = profile.unwrap();
    assert_eq!(profile.scoring, Scoring::Mean);
    assert_eq!(profile.model_sha256, "0".repeat(64));
    let outage = Question::noul_with_criteria("Is a service down?", "Nothing loads", Value::Null);
    let teams = [("sales", Value::Null), ("ops", json!({"does": "Opérations"}))];
    for (question, adjusted) in [
        (outage, [-6.0, -6.0]),
        (Question::choice("Who should take this?", teams.clone()), [-4.0, -2.0]),
        (Question::score(json!(["How large?", 1]), ["low", "high"]), [-0.5, -1.0]),
        (Question::noul("Is this question in the pool?"), [-1.5, -4.5]),
        (Question::choice("Does this get its type's temperature?", teams), [-0.25, -0.5]),
        (Question::score("Is this left alone?", ["low", "high"]), [-1.0, -2.0]),
    ] {
        let mut scores = [-1.0, -2.0];
        profile.adjust(&question, &mut scores);
        assert_eq!(scores, adjusted, "{question:?}");
    }
}
