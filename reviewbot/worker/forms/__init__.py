"""What the tasks that call the forms of an op have in common."""
