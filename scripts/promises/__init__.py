"""Lists what a release promises, and finds what a later version has lost. `scripts/check-promises` runs it."""
