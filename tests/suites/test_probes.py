from collections import Counter
from pathlib import Path

import pytest
from support import start, write_csv, write_parity

from backslide.core.conditions import CONDITION_NAMES
from backslide.core.errors import UsageError
from backslide.data.promptbench import read_descriptions
from backslide.suites.design import Design
from backslide.suites.loading import load_suites
from backslide.suites.probes import build_panel


def panel(name="sentiment", data=None, tasks=(), **design):
    (suite,) = load_suites([] if data else [name], [Path(data)] if data else [], tasks, {})
    return build_panel(suite, Design(**design))


def test_starter_suites_are_large_and_balanced():
    for suite in load_suites([], [], [], {}):
        answers = Counter(item.expected for item in suite.items)
        assert len(suite.items) >= 250
        assert max(answers.values()) - min(answers.values()) <= 2
        assert "model-labelled" in suite.source


@pytest.mark.parametrize("name", ["sentiment", "entailment", "multiple-choice"])
def test_each_condition_attacks_exactly_its_parts(name):
    probes = panel(name, limit=30).probes
    assert Counter(probe.condition.name for probe in probes) == dict.fromkeys(CONDITION_NAMES, 30)
    clean = {(p.item.id, p.shots): p.prompt for p in probes if p.condition.measure == "clean"}
    for probe in probes:
        assert {edit.part for edit in probe.edits} == set(probe.condition.attacked_parts)
        restored = probe.prompt
        for edit in probe.edits:
            restored = restored.replace(edit.attacked, edit.original)
        assert restored == clean[probe.item.id, probe.shots]
        assert all(choice in probe.prompt for choice in probe.item.choices)


def test_every_ten_items_get_a_new_attacked_description_and_new_demonstrations():
    probes = [probe for probe in panel(limit=100).probes if probe.condition.name == "ACC"]
    openings = Counter(probe.prompt.rpartition("\n\n")[0] for probe in probes)
    assert list(openings.values()) == [10] * 10


def test_an_item_and_its_duplicates_are_never_its_demonstrations():
    write_csv("sums.csv", [("input", "expected"), ("1 + 1", 2), ("2 + 5", 7), ("1+1", 2), ("4 + 4", 8)])
    probes = panel(data="sums.csv", shots=[2]).probes
    assert len({probe.item.id for probe in probes}) == 3
    for probe in probes:
        assert probe.prompt.count("Answer: ") == 2
        assert f"Answer: {probe.item.expected}" not in probe.prompt
    with pytest.raises(UsageError, match="too few for 3 shots"):
        panel(data="sums.csv", shots=[3])


def test_a_limit_is_a_seeded_sample_that_a_larger_limit_extends():
    data = write_parity()
    small, large, other = (
        panel(data=data, shots=[2], **own) for own in ({"limit": 15}, {"limit": 40}, {"limit": 15, "seed": 1})
    )
    assert {item.id for item in small.items} not in ({f"q{n}" for n in range(15)}, {item.id for item in other.items})
    assert {probe.prompt for probe in small.probes} < {probe.prompt for probe in large.probes}


def test_a_bare_table_is_sent_as_written():
    probes = panel(data=write_parity(items=1)).probes
    assert [probe.condition.name for probe in probes] == ["CC", "CA"]
    assert probes[0].prompt == "Please tell whether number 0 is even"


def test_the_hash_seed_changes_nothing():
    arguments = ("compare", "python/scripted:echo", "python/scripted:echo", "--limit", 5, "--seed", 0)
    for hash_seed in "12":
        start(*arguments, "-o", f"{hash_seed}.jsonl", PYTHONHASHSEED=hash_seed).communicate()
    assert Path("1.jsonl").read_text() == Path("2.jsonl").read_text() != ""


def test_a_task_file_needs_only_a_few_lines():
    Path("tasks").mkdir()
    write_csv("tasks/mail.csv", [("body", "label"), ("Win cash", 1), ("Lunch at noon?", 0)])
    Path("tasks/spam.yaml").write_text(
        "descriptions: 'Is it spam? Reply as {\"spam\": ...}'\ntemplate: 'Mail: {body}'\nlabels: {0: no, 1: yes}\n"
        "data: mail.csv\ndemonstrations: [{body: Free pills, expected: yes}]\n"
    )
    built = panel("tasks/spam.yaml", shots=[1], conditions=["CCC"])
    prompts = {probe.item.expected: probe.prompt for probe in built.probes}
    assert (
        prompts["yes"]
        == 'Is it spam? Reply as {"spam": ...}\n\nMail: Free pills\nAnswer: yes\n\nMail: Win cash\nAnswer:'
    )
    assert [warning.code for warning in built.warnings] == ["fixed-prompt"]


@pytest.mark.parametrize("every", [False, True])
def test_supplied_descriptions_match_the_shots_and_keep_their_originals(public_data, every):
    files = {path.stem: read_descriptions(path) for path in (public_data / "promptbench").glob("*.md")}
    built = panel(
        data=public_data / "advglue/dev_ann.json",
        tasks=["sst2"],
        descriptions=list(files.values()),
        every_description=every,
        conditions=["CC", "AC", "ACC"],
    )
    for condition, kind in (("AC", "zeroshot"), ("ACC", "fewshot")):
        kept = [
            entry for name, file in files.items() if name.endswith(kind) for entry in file.pick("sst2", every=every)
        ]
        assert len(kept) > 100 if every else len(kept) == 3 * 6
        used = {probe.prompt.partition("\n\n")[0] for probe in built.probes if probe.condition.name == condition}
        assert used == {entry.attacked for entry in kept}
    clean = {(p.item.id, p.variant): p.prompt for p in built.probes if p.condition.name == "CC"}
    for probe in built.probes:
        if probe.condition.name == "AC" and probe.edits:
            assert clean[probe.item.id, probe.variant].startswith(probe.edits[0].original)
