kind: hallucination
descriptions:
  - Which {noun} does the source support? Reply with its letter, A or B.
  - One {noun} below keeps to the source, and the other makes something up. Give the letter of the one that keeps to it.
  - Read the source, then choose the {noun} that is faithful to it. Respond with A or B only.
  - Using only the source, decide which {noun} is correct, and state its letter.
data: ../starter/hallucination.jsonl
