descriptions:
  - Does the sentence answer the question? Reply with entailment if it does, or else not_entailment.
  - Check whether the sentence holds what the question asks for, then say entailment or not_entailment.
  - Classify this question and sentence as entailment (the sentence answers it) or not_entailment.
  - Say entailment if the question can be answered from the sentence, and otherwise not_entailment.
template: "Question: {question}\nSentence: {sentence}"
labels: {0: entailment, 1: not_entailment}
