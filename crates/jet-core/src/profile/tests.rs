use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::Request;
use crate::hidden::{Feature, Pooling};
use crate::scoring::softmax;

fn team(instructions: &str, keys: [&str; 2]) -> Question {
    Question::choice(instructions, keys.map(|key| (key, Value::Null)))
}

/// A profile for `team("Who?", ..)`, as JSON that a test may damage.
fn stored(scope: Scope) -> Value {
    let provenance = Provenance::new("ab".repeat(32), Scoring::Sum, false, Templates::default());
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
        (|p| *p = json!({"format": FORMAT, "version": 4}), "has version 4"),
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

/// A learned profile whose head for `team("Who?", ..)` reads one vector of two numbers.
fn with_head(stacking: Option<Stacking>) -> Value {
    let question = team("Who?", ["ops", "sales"]);
    let head = Head {
        name: "team".into(),
        pool: Scope::Pool.fingerprint(&question),
        features: [Feature { layer: 1, pooling: Pooling::Last }].into(),
        stacking,
        biases: vec![0.5, 0.0],
        centres: vec![1.0, 1.0],
        scales: vec![1.0, 2.0],
        weights: vec![5.0, 0.0, 0.0, 10.0],
    };
    let mut profile = Profile::from_json(&stored(Scope::Question).to_string()).unwrap().learned();
    profile.insert_head(Scope::Question, &question, head).unwrap();
    json!(profile)
}

fn head(stored: &mut Value) -> &mut Value {
    stored["heads"].as_object_mut().unwrap().values_mut().next().unwrap()
}

#[test]
fn a_head_scores_by_its_definition_in_any_order_of_options() {
    let scores = |stacking, keys| {
        let (profile, question) = (with_head(stacking).to_string(), team("Who?", keys));
        let profile = Profile::from_json(&profile).unwrap();
        let scores =
            profile.head(&question).unwrap().scores(&question, &[vec![4.0, 3.0]], &[-1.0, -3.0]);
        scores.iter().map(|score| (score * 1e6).round() / 1e6).collect::<Vec<_>>()
    };
    // The inputs are (3, 4) over their length.
    assert_eq!(scores(None, ["ops", "sales"]), [3.5, 8.0]);
    assert_eq!(scores(None, ["sales", "ops"]), [8.0, 3.5]);
    let stacking = Stacking { weight: 2.0, unseen: vec![], sharpness: 1.0, handicap: 0.5 };
    assert_eq!(scores(Some(stacking.clone()), ["sales", "ops"]), [6.0, -2.5]);
    // An unseen option keeps its zero-shot lead of 2, less the handicap.
    assert_eq!(
        scores(Some(Stacking { unseen: vec![1], ..stacking }), ["sales", "ops"]),
        [-1.0, -2.5]
    );
}

#[test]
fn damaged_heads_are_refused_with_the_cause() {
    type Damage = fn(&mut Value);
    let cases: [(Damage, &str); 8] = [
        (|p| head(p)["features"] = json!([]), "do not match"),
        (|p| head(p)["biases"] = json!([0, 0, 0]), "do not match"),
        (|p| head(p)["scales"] = json!(""), "do not match"),
        (|p| head(p)["leaning"]["unseen"] = json!([2]), "do not match"),
        (|p| head(p)["leaning"]["lean"] = json!(1e300), "out of range"),
        (|p| head(p)["centres"] = json!("AADAfwAAwH8="), "out of range"),
        (|p| head(p)["weights"] = json!("AAA="), "32-bit floats"),
        (|p| p["hidden_templates"] = Value::Null, "no hidden_templates"),
    ];
    let sound =
        with_head(Some(Stacking { weight: 1.0, unseen: vec![], sharpness: 1.0, handicap: 0.0 }));
    for (damage, cause) in cases {
        let mut profile = sound.clone();
        damage(&mut profile);
        let error = Profile::from_json(&profile.to_string()).unwrap_err();
        assert!(error.message().contains(cause), "{cause:?} is not in {error}");
    }
    let profile = Profile::from_json(&sound.to_string()).unwrap();
    let suits =
        [(2, 2), (1, 2), (2, 3)].map(|(layers, width)| profile.check_heads(layers, width).is_ok());
    assert_eq!(suits, [true, false, false]);
}

#[test]
fn a_head_with_other_answers_than_its_question_is_refused() {
    for answers in [1, 2, 3] {
        let mut stored = with_head(None);
        let mut own: Head = serde_json::from_value(head(&mut stored).take()).unwrap();
        (own.biases, own.weights) = (vec![0.0; answers], vec![0.0; 2 * answers]);
        *head(&mut stored) = json!(own);
        let request = Request::new("").question("team", team("Who?", ["ops", "sales"]));
        let checked = Profile::from_json(&stored.to_string()).unwrap().check_request(&request);
        assert_eq!(checked.is_ok(), answers == 2);
    }
}

#[test]
fn only_its_own_questions_need_a_state_of_its_columns() {
    let mut stored = with_head(None);
    stored["columns"] = json!(["subject", "body"]);
    let profile = Profile::from_json(&stored.to_string()).unwrap();
    let accepts = |state: Value, instructions| {
        let request = Request::new(state).question("q", team(instructions, ["ops", "sales"]));
        profile.check_request(&request).is_ok()
    };
    assert!(accepts(json!({"subject": "s", "body": "b"}), "Who?"));
    for other in [json!("text"), json!({"body": "b", "label": "ops"})] {
        assert!(!accepts(other.clone(), "Who?") && accepts(other, "Why?"));
    }
}

#[test]
fn one_fitted_on_a_text_answers_no_row_of_several_columns() {
    for (columns, is_accepted) in [(json!("text"), false), (json!({"field": "state"}), true)] {
        let mut stored = with_head(None);
        stored["columns"] = columns;
        let request =
            Request::new(json!({"a": 1, "b": 2})).question("q", team("Who?", ["ops", "sales"]));
        let checked = Profile::from_json(&stored.to_string()).unwrap().check_request(&request);
        assert_eq!(checked.is_ok(), is_accepted);
    }
}

#[test]
fn a_reworded_question_is_told_from_a_new_one() {
    let (own, reworded) = (team("Who?", ["ops", "sales"]), team("Which team?", ["sales", "ops"]));
    let unlike = team("Colour?", ["red", "blue"]);
    for stored in [stored(Scope::Question), with_head(None)] {
        let profile = Profile::from_json(&stored.to_string()).unwrap();
        let near = |id, question| profile.near_match(id, question, |_| false);
        assert_eq!(near("team", &own), None);
        assert_eq!(near("team", &unlike), Some("team"));
        assert_eq!(near("renamed", &reworded), Some("team"));
        assert_eq!(near("colour", &unlike), None);
        let beside =
            Request::new("").question("team", own.clone()).question("new", reworded.clone());
        assert_eq!(crate::Reworded::default().warnings(&profile, &beside), [""; 0]);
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
