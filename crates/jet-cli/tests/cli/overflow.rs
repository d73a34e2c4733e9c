//! A request that leaves NaN in the cache fails alone.

use jet_testkit::{Tiny, TinyModel};

use crate::fixtures::{Folder, assert_close, request, to_lines};
use crate::support::jet_with_model;

#[test]
fn neither_its_batch_nor_later_requests_fail_with_it() {
    // The faulty state is the longest, so that the others do not overwrite all of its cells.
    let states = ["Late.", "Late, and the box was crushed ~ and wet.", "Whole.", "Lost."];
    let requests = Vec::from_iter(states.map(|state| request(state, state)));
    let sound = [0, 2, 3].map(|index| requests[index].clone());
    let folder = Folder::with(&[("all", &to_lines(requests)), ("sound", &to_lines(sound))]);
    for kind in [Tiny::Llama, Tiny::Gemma3, Tiny::Qwen35] {
        let model = TinyModel::new(kind).overflowing_at("~").build();
        for kernels in ["jet", "stock"] {
            let judge = |flags: &str, status| {
                let mut command = jet_with_model("judge", &model);
                command.env("JET_KERNELS", kernels);
                folder.run(command, flags, status).lines()
            };
            let expected = judge("--input sound", 0).into();
            for flags in ["", "--batch-requests 1", "--execution reference"] {
                let mut found = judge(&format!("--input all {flags}"), 1);
                assert_eq!(found.remove(1)["error"]["code"], "inference_failed");
                println!("{kind:?} {kernels} {flags}");
                assert_close(&found.into(), &expected);
            }
        }
    }
}
