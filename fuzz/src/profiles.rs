//! Calibration profiles.

use jet_core::Question;
use jet_core::profile::Profile;
use jet_core::scoring::softmax;

/// Reads the input as a profile, saves it again, and applies it.
pub fn profiles(data: &[u8]) -> bool {
    let Ok(profile) = Profile::from_json(&String::from_utf8_lossy(data)) else {
        return false;
    };
    let saved = serde_json::to_string(&profile).expect("a profile can be saved");
    assert_eq!(Profile::from_json(&saved).expect("a saved profile can be read"), profile);

    // The seed has entries for the first and the last of these.
    let questions = [
        Question::noul("Is it spam?"),
        Question::choice("Who?", [("ops", "Operations"), ("sales", "Sales")]),
        Question::score("How bad?", ["low", "high"]),
    ];
    for question in questions.iter().filter(|it| profile.check_question(it).is_ok()) {
        for mut scores in [[-0.5, -3.0], [0.0, f64::MIN], [f64::MIN; 2]] {
            match profile.head(question) {
                Some(head) => {
                    let vector = vec![3.0; head.centres.len() / head.features.len()];
                    // Unlike a profile's own, the model's scores are bounded.
                    let zero_shot = scores.map(|score: f64| score.max(-1e12));
                    let vectors = vec![vector; head.features.len()];
                    scores.copy_from_slice(&head.scores(question, &vectors, &zero_shot));
                }
                None => profile.adjust(question, &mut scores),
            }
            let total: f64 = softmax(&scores).iter().sum();
            assert!((total - 1.0).abs() < 1e-9, "the probabilities of {scores:?} sum to {total}");
        }
    }
    true
}
