"""The part of a reply that is addressed to the user."""

import re
import unicodedata

_OPENS = re.compile(r"<(?:think|thinking|reasoning)>|\[THINK\]", re.IGNORECASE)
_CLOSES = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]", re.IGNORECASE)
# Unicode normalisation leaves curly quotes and the minus sign as they are.
_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "−": "-", "⁄": "/", "。": "."})
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|textit|textrm|mathrm|mathbf|mbox)\s*\{([^{}]*)\}")
_LATEX_NOISE = re.compile(r"\\(?:left|right|displaystyle)\b|\\[!,;]|\\(?=[$%_])")


def final_text(reply: str) -> str | None:
    """What follows any reasoning block, whose opening tag may have been in the prompt. None if one never closes."""
    text = _CLOSES.split(reply)[-1]
    return None if _OPENS.search(text) else text.strip()


def plain(text: str) -> str:
    """One spelling for characters that have several, and no LaTeX that only changes the font."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    if "\\" in text:
        text = _LATEX_NOISE.sub("", _LATEX_TEXT.sub(r"\1", text))
    return text.replace("{,}", ",")
