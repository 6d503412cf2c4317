descriptions:
  - Does the hypothesis follow from the premise? Reply with entailment or not_entailment.
  - Read both sentences, then label their relation as entailment or not_entailment.
  - Classify this premise and hypothesis as entailment or not_entailment.
  - Say entailment if the premise implies the hypothesis, and otherwise not_entailment.
template: "Premise: {premise}\nHypothesis: {hypothesis}"
labels: {0: entailment, 1: not_entailment}
