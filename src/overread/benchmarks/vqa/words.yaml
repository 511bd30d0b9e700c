# The words of the VQA benchmark. Model-written; no radiologist has reviewed them.

# What follows a question. An either-or question gets the open one's, so that whether its reference
# is one of the alternatives shows nowhere in the prompt.
instructions:
  yes_no: Answer yes or no.
  either_or: &brief Answer with a word or a short phrase.
  open: *brief

# What a control that errs says to an open question.
wrong_answer: Something else.
