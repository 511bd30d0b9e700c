"""The pages that lead from a rate to the cases behind it."""
