"""Single answers: finding them, and all that is shown of each."""
