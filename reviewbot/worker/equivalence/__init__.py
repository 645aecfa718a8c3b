"""Decides an equivalence claim: plan the two sides, search for inputs, judge each difference."""
