use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::scoring::softmax;

fn team(instructions: &str, keys: [&str; 2]) -> Question {
    Question::choice(instructions, keys.map(|key| (key, Value::Null)))
}

/// A profile for `team("Who?", ..)`, as JSON that a test may damage.
fn stored(scope: Scope) -> Value {
    let provenance = Provenance {
        debias: false,
        model_sha256: "ab".repeat(32),
        scoring: Scoring::Sum,
        templates: Templates::default(),
    };
    let mut profile = Profile::new("tiny", &provenance);
    let offsets = [("ops".to_owned(), 1.0), ("sales".to_owned(), -1.0)].into();
    let entry = Entry { name: "team".to_owned(), temperature: 0.5, offsets };
    profile.insert(scope, &team("Who?", ["ops", "sales"]), entry).unwrap();
    profile.set_temperature(QuestionKind::Choice, 4.0).unwrap();
    json!(profile)
}

fn entry(stored: &mut Value) -> &mut Value {
    stored["questions"].as_object_mut().unwrap().values_mut().next().unwrap()
}

fn adjusted(stored: &Value, question: &Question) -> [f64; 2] {
    let mut scores = [-2.0, -2.0];
    Profile::from_json(&stored.to_string()).unwrap().adjust(question, &mut scores);
    scores
}

#[test]
fn offsets_follow_their_keys_in_any_order() {
    let profile = stored(Scope::Question);
    assert_eq!(adjusted(&profile, &team("Who?", ["ops", "sales"])), [-2.0, -6.0]);
    assert_eq!(adjusted(&profile, &team("Who?", ["sales", "ops"])), [-6.0, -2.0]);
}

#[test]
fn any_other_question_gets_only_its_types_temperature() {
    let profile = stored(Scope::Question);
    let redescribed = Question::choice("Who?", [("ops", "Operations"), ("sales", "Sales")]);
    for other in [team("Why?", ["ops", "sales"]), team("Who?", ["ops", "legal"]), redescribed] {
        assert_eq!(adjusted(&profile, &other), [-0.5, -0.5], "{other:?}");
    }
    assert_eq!(adjusted(&profile, &Question::noul("Who?")), [-2.0, -2.0]);
}

#[test]
fn a_pool_takes_any_instructions_but_only_its_own_criteria() {
    let profile = stored(Scope::Pool);
    assert_eq!(adjusted(&profile, &team("Why?", ["ops", "sales"])), [-2.0, -6.0]);
    assert_eq!(adjusted(&profile, &team("Who?", ["ops", "legal"])), [-0.5, -0.5]);
}

#[test]
fn the_order_of_score_levels_matters() {
    let fingerprint =
        |levels: [&str; 2]| Scope::Question.fingerprint(&Question::score("?", levels));
    assert_ne!(fingerprint(["low", "high"]), fingerprint(["high", "low"]));
}

#[test]
fn damaged_profiles_are_refused_with_the_cause() {
    type Damage = fn(&mut Value);
    let cases: [(Damage, &str); 7] = [
        (|p| *p = json!([1]), "not a calibration profile"),
        (|p| *p = json!({"format": FORMAT, "version": 3}), "has version 3"),
        (|p| p["temprature"] = json!(1), "temprature"),
        (|p| p["temperatures"]["noul"] = json!(0), "temperatures.noul"),
        (|p| entry(p)["temperature"] = json!(-1), "\"team\": the temperature is -1"),
        (|p| entry(p)["temperature"] = Value::Null, "expected f64"),
        (|p| entry(p)["offsets"]["ops"] = json!(1e308), "the offset of \"ops\""),
    ];
    for (damage, cause) in cases {
        let mut profile = stored(Scope::Question);
        damage(&mut profile);
        let error = Profile::from_json(&profile.to_string()).unwrap_err();
        assert!(error.message().contains(cause), "{cause:?} is not in {error}");
    }
}

fn extreme() -> impl Strategy<Value = f64> {
    let edges = vec![0.0, MIN_TEMPERATURE, MAX_NUMBER, -MAX_NUMBER, f64::MIN, f64::MAX, 5e-324];
    prop_oneof![prop::sample::select(edges), any::<f64>(), 0.0..10.0]
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn any_numbers_are_refused_or_give_weights_that_sum_to_one(
        temperature in extreme(),
        offset in extreme(),
        mut scores in [extreme(), extreme()],
    ) {
        let mut profile = stored(Scope::Question);
        entry(&mut profile)["temperature"] = json!(temperature);
        entry(&mut profile)["offsets"]["ops"] = json!(offset);
        if let Ok(profile) = Profile::from_json(&profile.to_string()) {
            profile.adjust(&team("Who?", ["ops", "sales"]), &mut scores);
            prop_assert!((softmax(&scores).iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }
}
