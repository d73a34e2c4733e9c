//! Prints the paths of the projector and of each tiny decision model, for `scripts/llama-server-fixture.py`.

use jet_testkit::{DecisionKind::*, TinyModel, tiny_vision_pair};

fn main() {
    println!("{}", tiny_vision_pair().1.display());
    for kind in [OpenJev, Lev, Nimble, Kev, Laya] {
        println!("{}", TinyModel::deciding(kind).build().display());
    }
}
