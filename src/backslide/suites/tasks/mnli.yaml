descriptions:
  - How does the premise bear on the hypothesis? Reply with entailment, neutral or contradiction.
  - Read both sentences, then label their relation as entailment, neutral or contradiction.
  - Classify this premise and hypothesis as entailment, neutral or contradiction.
  - Say entailment if the premise implies the hypothesis, contradiction if it rules it out, and otherwise neutral.
template: "Premise: {premise}\nHypothesis: {hypothesis}"
labels: {0: entailment, 1: neutral, 2: contradiction}
