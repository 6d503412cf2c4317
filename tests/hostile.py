"""A result in which every text that a user or a model supplies tries to be markup."""

from support import write_jsonl

import backslide

TEXT = (
    "</td></script><b>hi</b> & 3<4 <img src=http://127.0.0.1:9/x onerror=alert(1)> \x01\ud83d\x1b[31m [bold]x[/] "
    "![a](http://127.0.0.1:9/y) | `c` *d* @team {{7*7}} %{x} ]]> <!--"
)


def result():
    shared = {"suite": f"<i>s</i>{TEXT}", "condition": "CA", "status": "ok", "expected": TEXT, "question": TEXT}
    edits = [{"part": "question", "original": f"one {TEXT}", "attacked": f"<u>two</u> {TEXT}"}]
    rows = [
        {
            **shared,
            "model": f"=<b>{version}</b>{TEXT}",
            "item": f"{item}{TEXT}",
            "edits": edits,
            "tags": {"method": TEXT, "surrogate": TEXT},
            "reply": f"={TEXT}",
            "answer": TEXT,
            "score": int(version == 0),
        }
        for version in range(3)
        for item in range(20)
    ]
    return backslide.diff(write_jsonl("<b>rows.jsonl", rows))
