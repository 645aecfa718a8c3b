"""Confines a process on Linux before it becomes a worker. docs/sandbox.md says what that protects."""
