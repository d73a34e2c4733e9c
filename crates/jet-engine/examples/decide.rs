//! Triages one support ticket. Name a model as the argument, or leave it out for the default.

use jet_engine::{Answer, Engine, EngineConfig, Error, Question, Request};

fn main() -> Result<(), Error> {
    let mut config = EngineConfig::auto();
    if let Some(model) = std::env::args().nth(1) {
        config = config.model(model);
    }
    let mut engine = Engine::load(config)?;

    let teams = [("ops", "Technical operations"), ("sales", "Sales")];
    let request = Request::new("Checkout returns an error for every customer. Nobody can pay.")
        .question("outage", Question::noul("Is something broken?"))
        .question("team", Question::choice("Which team should take this?", teams))
        .question("impact", Question::score("How large is the impact?", ["low", "medium", "high"]));

    for (id, answer) in engine.decide(&request)?.answers {
        match answer {
            Answer::Noul { noul, .. } => println!("{id}: yes has weight {noul:.2}"),
            Answer::Choice { choice, confidence, .. } => {
                println!("{id}: {choice}, with confidence {confidence:.2}");
            }
            Answer::Score { score, .. } => println!("{id}: level {score:.2}"),
            _ => {}
        }
    }
    Ok(())
}
