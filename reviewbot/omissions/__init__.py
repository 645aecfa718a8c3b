"""What a change forgets: state that a copy loses, docs, tests, and definitions that it hides."""
