"""The settings of Jet that the 77-option workload times beside the default."""

OPTION_SETTINGS = [
    "--scoring constrained",
    "--template unlisted",
    "--template unlisted --scoring constrained",
    "--template options-first --scoring constrained",
]

# The fastest of those that loses at most 0.02 accuracy on banking77 (see docs/accuracy.md).
FAST_AND_ACCURATE = "--scoring constrained"
