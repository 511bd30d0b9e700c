"""Models that run only by their own code, which needs an older transformers than ours."""

# Each architecture's code was written for this version of transformers.
FAMILIES = {
    "Maira2ForConditionalGeneration": "4.51.3",
    "CheXagentForConditionalGeneration": "4.40.0",
    "CheXagentForCausalLM": "4.40.0",
}
