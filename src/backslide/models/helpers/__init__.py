"""Small local networks that attacks use: a sentence encoder, a masked model and a judge of fluency."""
