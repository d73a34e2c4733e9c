//! Triages one support ticket. Name a model as the argument, or leave it out for the default.

use jet_engine::{Answer, Engine, EngineConfig, Error, Question, Request};

fn main() -> Result<(), Error> {
    let mut config = EngineConfig::auto();
    if let Some(model) = std::env::args().nth(1) {
        config = config.model(model);
    }
    let mut engine = Engine::load(config)?;

    let teams = [("tech", "Technical support"), ("billing", "Billing")];
    let moods = ["angry", "neutral", "happy"];
    let topics = [("crash", "A crash"), ("price", "The price"), ("app", "The app")];
    let request = Request::new("The app crashes every time I open it. I am furious.")
        .question("fault", Question::noul("Is something broken?"))
        .question("team", Question::choice("Which team should handle this?", teams))
        .question("mood", Question::score("How does the customer feel?", moods))
        .question("about", Question::tags("What does the customer mention?", topics));

    for (id, answer) in engine.decide(&request)?.answers {
        match answer {
            Answer::Noul { noul, .. } => println!("{id}: yes has probability {noul:.2}"),
            Answer::Choice { choice, confidence, .. } => {
                println!("{id}: {choice}, with confidence {confidence:.2}");
            }
            Answer::Score { score, .. } => println!("{id}: level {score:.2}"),
            Answer::Tags { tags, .. } => println!("{id}: {}", tags.join(", ")),
            _ => {}
        }
    }
    Ok(())
}
