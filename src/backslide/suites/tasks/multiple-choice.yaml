descriptions:
  - Choose the correct option, and reply with its letter.
  - Read the question, then give the letter of the right option.
  - Which option is correct? Respond with the letter only.
  - Pick the best option for this multiple-choice question, and state its letter.
template: "Question: {input}\n{choices}"
data: ../starter/multiple-choice.jsonl
