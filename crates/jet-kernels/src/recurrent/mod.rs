//! The parts of a hybrid model's recurrent layers. Each token's arithmetic is the same wherever a
//! pass begins or ends.

mod convolution;
mod delta_net;

pub use convolution::ConvolutionInputs;
pub use delta_net::DeltaNetInputs;
