"""What every part of `core` builds on: models, compilation, durations and wording."""
