"""Read published sets of questions about pictures, such as VQA-RAD and SLAKE."""
