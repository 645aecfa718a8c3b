"""One module per check, named after the defect. docs/plugins.md describes the interface."""
