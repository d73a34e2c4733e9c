//! Jet's pure parts: requests, prompts, the planner and scoring.
