descriptions:
  - Reply to the question as briefly as you can.
  - Read the question, then give only the answer.
  - Respond with a word, a short phrase or a number.
  - State the answer to this question, and keep it short.
template: "Question: {input}"
