use jet_kernels::{ConvolutionInputs, DeltaNetInputs, Instructions};
use rand::Rng;

use crate::numbers::seeded;
use crate::{assert_close, bits, instruction_sets, pool, rows};

fn floats(count: usize, reach: f32, random: &mut impl Rng) -> Vec<f32> {
    (0..count).map(|_| random.random_range(-reach..reach)).collect()
}

#[test]
fn a_convolution_equals_a_plain_loop() {
    let mut random = seeded();
    for set in instruction_sets() {
        for (sequences, channels, taps, tokens) in
            [(1, 1, 1, 1), (3, 16, 4, 1), (2, 37, 3, 19), (1, 130, 4, 70)]
        {
            let length = taps - 1 + tokens;
            let signals = &floats(sequences * channels * length, 1.0, &mut random);
            let weights = &floats(channels * taps, 1.0, &mut random);
            let mut found = vec![f32::NAN; sequences * tokens * channels];
            let inputs = ConvolutionInputs { signals, weights, taps, tokens };
            set.convolution(inputs, &mut found, &mut pool(random.random_range(1..=4)));
            let exact = (0..found.len()).map(|at| -> f64 {
                let (position, channel) = (at / channels, at % channels);
                let start = (position / tokens * channels + channel) * length + position % tokens;
                let term = |tap| signals[start + tap] * weights[channel * taps + tap];
                (0..taps).map(term).map(f64::from).sum()
            });
            assert_close(&found, &Vec::from_iter(exact), 1e-5, set.name());
        }
    }
}

fn delta_net(set: Instructions, inputs: DeltaNetInputs, threads: usize) -> Vec<f32> {
    let mut output = vec![f32::NAN; inputs.values.values.len() + inputs.states.len()];
    set.delta_net(inputs, &mut output, &mut pool(threads));
    output
}

fn plain(inputs: DeltaNetInputs, tokens: usize) -> Vec<f64> {
    let DeltaNetInputs { queries, keys, values, log_decays, betas, states } = inputs;
    let (width, heads) = (values.width, values.heads);
    let mut states: Vec<f64> = states.iter().map(|&it| it.into()).collect();
    let dot = |a: &[f64], b: &[f32]| a.iter().zip(b).map(|(a, &b)| a * f64::from(b)).sum::<f64>();
    let mut output = Vec::new();
    for (at, value) in values.values.chunks(width).enumerate() {
        let (position, head) = (at / heads, at % heads);
        let start = (position * keys.heads + head % keys.heads) * width;
        let state = states[(position / tokens * heads + head) * width * width..].chunks_mut(width);
        for (row, &value) in state.zip(value) {
            row.iter_mut().for_each(|it| *it *= f64::from(log_decays[at]).exp());
            let delta = (f64::from(value) - dot(row, &keys.values[start..])) * f64::from(betas[at]);
            row.iter_mut()
                .zip(&keys.values[start..])
                .for_each(|(it, &key)| *it += delta * f64::from(key));
            output.push(dot(row, &queries.values[start..]) / (width as f64).sqrt());
        }
    }
    [output, states].concat()
}

#[test]
fn a_delta_net_equals_a_plain_loop_and_its_bits_do_not_depend_on_where_passes_end() {
    let mut random = seeded();
    for set in instruction_sets() {
        for (sequences, tokens, key_heads, heads, width) in
            [(1, 1, 1, 1, 1), (3, 1, 1, 2, 32), (2, 9, 2, 4, 41), (1, 30, 3, 3, 128)]
        {
            let positions = sequences * tokens;
            let reach = 1.0 / (width as f32).sqrt();
            let [queries, keys] =
                [1.0, reach].map(|reach| floats(positions * key_heads * width, reach, &mut random));
            let values = floats(positions * heads * width, 1.0, &mut random);
            let [log_decays, betas] = [-2.0, 1.0].map(|end: f32| -> Vec<f32> {
                (0..positions * heads).map(|_| end * random.random::<f32>()).collect()
            });
            let first_states = floats(sequences * heads * width * width, 1.0, &mut random);
            let part = |first: usize, count: usize| DeltaNetInputs {
                queries: rows(&queries[first * key_heads * width..], key_heads, width),
                keys: rows(&keys[first * key_heads * width..], key_heads, width),
                values: rows(
                    &values[first * heads * width..][..count * heads * width],
                    heads,
                    width,
                ),
                log_decays: &log_decays[first * heads..],
                betas: &betas[first * heads..],
                states: &first_states,
            };
            let together = delta_net(set, part(0, positions), 3);
            assert_close(&together, &plain(part(0, positions), tokens), 1e-5, set.name());

            let (mut apart, mut last_states) = (Vec::new(), Vec::new());
            for (sequence, states) in first_states.chunks(heads * width * width).enumerate() {
                let mut states = states.to_vec();
                for position in sequence * tokens..(sequence + 1) * tokens {
                    let inputs = DeltaNetInputs { states: &states, ..part(position, 1) };
                    let mut output = delta_net(set, inputs, 1);
                    states = output.split_off(heads * width);
                    apart.extend(output);
                }
                last_states.extend(states);
            }
            assert_eq!(bits(&[apart, last_states].concat()), bits(&together), "{}", set.name());
        }
    }
}
