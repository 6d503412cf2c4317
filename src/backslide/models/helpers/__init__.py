"""Small local networks: a sentence encoder, a masked model, a judge of fluency and a text classifier."""
