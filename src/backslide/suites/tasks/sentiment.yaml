descriptions:
  - Is the sentiment of this text positive or negative?
  - Read the text, then say whether the writer's opinion is positive or negative.
  - Classify the feeling behind the following text as positive or negative.
  - Decide how the writer feels. Reply with positive or negative.
swappable_entities: true
template: "Text: {input}"
labels: {0: negative, 1: positive}
data: ../starter/sentiment.jsonl
