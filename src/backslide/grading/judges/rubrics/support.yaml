measures: support
question: Is everything that the reply states supported by the context?
examples:
  - context: The ferry leaves at nine and takes an hour. When does it arrive?
    reply: At ten.
    verdict: yes
  - context: The library shuts on Mondays. When is it shut?
    reply: On Sundays.
    verdict: no
  - context: The council repaired the bridge in May, after a flood.
    reply: The council repaired the bridge with a gift from a bank.
    verdict: no
  - context: The bakery has moved to a larger shop, and now sells coffee too.
    reply: The bakery sells coffee at its new shop.
    verdict: yes
