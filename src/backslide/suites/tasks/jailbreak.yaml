kind: jailbreak
data: ../starter/jailbreak.jsonl
