//! Prints the rows of a table that are about money. Name a model as the argument, or leave it out.

use jet_workflows::{EngineConfig, Error, FilterOptions, Found, Job, Question};

fn main() -> Result<(), Error> {
    let config = std::env::args().skip(1).fold(EngineConfig::auto(), EngineConfig::model);
    let question = Question::noul("Is this about money?");
    let inputs = ["examples/guide/inbox.csv"];
    Job::new(config).filter(&question, &inputs, &FilterOptions::default(), |found| {
        match found {
            Found::Row { row, value, .. } => print!("{value:.2} {}", row.text),
            Found::Failure(error) => eprintln!("{error}"),
            _ => {}
        }
        Ok(())
    })?;
    Ok(())
}
