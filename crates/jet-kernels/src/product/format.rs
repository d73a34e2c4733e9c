//! The formats of weights.

/// The columns that share an activation's scale.
pub(super) const BLOCK: usize = 32;

/// Named and laid out as in ggml.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    F32,
    F16,
    BF16,
    Q8_0,
    Q5_0,
    Q5_1,
    Q4_0,
    Q4_1,
    Q6K,
    Q5K,
    Q4K,
    Q3K,
    IQ4NL,
    IQ4XS,
    MXFP4,
}

impl Format {
    pub const ALL: [Self; 15] = {
        use Format::*;
        [F32, F16, BF16, Q8_0, Q5_0, Q5_1, Q4_0, Q4_1, Q6K, Q5K, Q4K, Q3K, IQ4NL, IQ4XS, MXFP4]
    };

    /// The columns that are stored together, and their bytes.
    pub const fn group(self) -> (usize, usize) {
        match self {
            Self::F32 => (1, 4),
            Self::F16 | Self::BF16 => (1, 2),
            Self::Q8_0 => (32, 34),
            Self::Q5_0 => (32, 22),
            Self::Q5_1 => (32, 24),
            Self::Q4_0 | Self::IQ4NL => (32, 18),
            Self::Q4_1 => (32, 20),
            Self::Q6K => (256, 210),
            Self::Q5K => (256, 176),
            Self::Q4K => (256, 144),
            Self::Q3K => (256, 110),
            Self::IQ4XS => (256, 136),
            Self::MXFP4 => (32, 17),
        }
    }

    /// Whether a row of so many columns is whole groups.
    pub const fn fits(self, columns: usize) -> bool {
        columns.is_multiple_of(self.group().0)
    }

    /// The bytes of so many columns, which must be whole groups.
    pub const fn bytes(self, columns: usize) -> usize {
        columns / self.group().0 * self.group().1
    }
}
