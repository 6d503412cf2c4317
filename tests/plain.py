"""Label probabilities by plain transformers: one unpadded forward pass for each label, with nothing shared."""

import torch
import transformers


@torch.inference_mode()
def token_shares(network, context, endings):
    totals = []
    for ending in endings:
        if network.config.is_encoder_decoder:
            logits = network(input_ids=torch.tensor([context]), labels=torch.tensor([ending])).logits[0]
        else:
            logits = network(input_ids=torch.tensor([[*context, *ending]])).logits[0, len(context) - 1 : -1]
        totals.append(logits.double().log_softmax(-1)[range(len(ending)), list(ending)].sum())
    return torch.stack(totals).softmax(0).tolist()


def load(source):
    encoder_decoder = transformers.AutoConfig.from_pretrained(source).is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if encoder_decoder else transformers.AutoModelForCausalLM
    return kind.from_pretrained(source, dtype=torch.float32).eval(), transformers.AutoTokenizer.from_pretrained(source)


def text_shares(network, tokenizer, prompt, continuations):
    """From a row's `prompt` and the keys of its `probabilities`, as anyone would recompute it."""

    def tokens(text):
        return tokenizer(text, add_special_tokens=False)["input_ids"]

    if network.config.is_encoder_decoder:
        return token_shares(network, tokens(prompt), [tokens(text) for text in continuations])
    whole = [tokens(prompt + text) for text in continuations]
    return token_shares(network, whole[0][:1], [sequence[1:] for sequence in whole])
