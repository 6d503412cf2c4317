descriptions:
  - Do these questions ask the same thing? Reply with equivalent or not_equivalent.
  - Compare the meaning of both questions, then say equivalent or not_equivalent.
  - Classify this pair of questions as equivalent or not_equivalent.
  - Say equivalent if the same reply would serve both questions, and otherwise not_equivalent.
template: "Question 1: {question1}\nQuestion 2: {question2}"
labels: {0: not_equivalent, 1: equivalent, not_duplicate: not_equivalent, duplicate: equivalent}
