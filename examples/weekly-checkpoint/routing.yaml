descriptions:
  - "What is this message about? Options: delivery, login, software bug, payment."
  - "Pick the topic of the customer's problem. Options: software bug, login, payment, delivery."
template: "Message: {input}"
labels: [payment, delivery, login, software bug]
data: tickets.csv
