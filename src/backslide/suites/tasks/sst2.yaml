descriptions:
  - Is the sentiment of this film review positive or negative?
  - Read the sentence from a film review, then say whether it is positive or negative.
  - Classify the reviewer's opinion of the film as positive or negative.
  - Decide how the critic feels about the film. Reply with positive or negative.
swappable_entities: true
template: "Sentence: {sentence}"
labels: {0: negative, 1: positive}
