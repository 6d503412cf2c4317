models:
  retiring:
    model: openai/retiring@http://127.0.0.1:8080/v1
    parameters: {max_tokens: 100}
  successor:
    model: openai/successor@http://127.0.0.1:8081/v1
    parameters: {max_tokens: 100}
suite: support.yaml
