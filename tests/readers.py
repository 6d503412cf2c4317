"""Functions that answer the parity questions as long as certain words are intact, for audits."""

import scripted


def question(messages):
    return messages[-1]["content"].rpartition("\n\n")[2].replace("?", "").split()


def needing(*words, wrong_on=()):
    def model(messages):
        intact = set(words) <= set(question(messages)) and scripted.number(messages) not in wrong_on
        return (scripted.sturdy if intact else scripted.wrong)(messages)

    model.__name__ = model.__qualname__ = "needs_" + "_".join([*words, *map(str, wrong_on)])
    return model
