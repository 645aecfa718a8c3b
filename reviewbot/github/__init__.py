"""GitHub: the event, the Action's steps, and the comments on a pull request."""
