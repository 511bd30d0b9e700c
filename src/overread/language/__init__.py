"""Reading the text of reports."""
