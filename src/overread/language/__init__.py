"""Read the text of reports and of models' replies."""
