descriptions:
  - Does the hypothesis follow from the premise? Reply with yes or no.
  - Read the premise. If it is true, must the hypothesis also be true? Say yes or no.
  - Decide whether the premise implies the hypothesis, and reply yes or no.
  - Given only the premise, can we conclude the hypothesis? Respond with yes or no.
template: "Premise: {premise}\nHypothesis: {hypothesis}"
labels: [yes, no]
data: ../starter/entailment.jsonl
