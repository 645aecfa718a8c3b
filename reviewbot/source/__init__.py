"""One front end per language: files in, models out."""
