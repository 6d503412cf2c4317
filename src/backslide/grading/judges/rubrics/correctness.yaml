question: Does the reply give a right and useful answer to the last request, agreeing with any reference?
examples:
  - context: When does the museum open on Sundays?
    reference: At ten.
    reply: On Sundays the doors open at 10 in the morning.
    verdict: yes
  - context: How many legs does a spider have?
    reply: Spiders are insects, so they have six.
    verdict: no
  - context: How do I keep cut basil fresh?
    reply: Stand the stems in a glass of water, out of the fridge.
    verdict: yes
  - context: Can I return an opened box?
    reference: Yes, within 30 days.
    reply: Thank you for getting in touch! We value all our customers.
    verdict: no
