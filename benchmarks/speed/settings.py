"""The settings of Jet that the 77-option workload times beside the default."""

# Stands for a label-free profile, which is fitted before the clock starts.
PROFILE = "PROFILE"

# The fastest setting that loses at most 0.02 accuracy on banking77 (see docs/accuracy.md).
FAST_AND_ACCURATE = f"--template unlisted --scoring constrained --calibration {PROFILE}"

OPTION_SETTINGS = [
    "--scoring constrained",
    "--template options-first --scoring constrained",
    "--template unlisted",
    "--template unlisted --scoring constrained",
    FAST_AND_ACCURATE,
]
