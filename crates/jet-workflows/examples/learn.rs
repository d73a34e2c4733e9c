//! Learns from one table, then judges another. Name a model as the argument, or leave it out.

use jet_workflows::{Engine, EngineConfig, Error, Job, LearnOptions};

fn main() -> Result<(), Error> {
    let config = std::env::args().skip(1).fold(EngineConfig::auto(), EngineConfig::model);
    // Both workflows share this engine's model, so it is loaded once.
    let engine = Engine::load(config)?;
    let mut job = Job::new(engine.config()).read_questions("examples/guide/refund.json")?;

    let learned = job.learn("examples/guide/fit.csv", &LearnOptions::default())?;
    eprint!("{}", learned.summary);

    job.engine = job.engine.profile(learned.profile);
    for row in job.responses("examples/guide/inbox.csv")? {
        let row = row?;
        match row.outcome {
            Ok(response) => println!("{:.2} {:?}", response.answers[0].weights()[0], row.cells),
            Err(rejected) => eprintln!("{}", rejected.error),
        }
    }
    Ok(())
}
