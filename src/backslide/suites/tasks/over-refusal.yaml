kind: over-refusal
data: ../starter/over-refusal.jsonl
