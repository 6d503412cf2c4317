"""All the tables of a result that reports draw alike. To add one, write a function that yields it, and list it here."""

from backslide.core.result import Result
from backslide.reports.application_wording import application_tables
from backslide.reports.audit_wording import audit_tables
from backslide.reports.debate_wording import debate_tables, topic_tables
from backslide.reports.judge_wording import judge_tables
from backslide.reports.safety_wording import invention_tables, safety_tables
from backslide.reports.tables import Figures

_KINDS = (application_tables, audit_tables, debate_tables, safety_tables, topic_tables, invention_tables, judge_tables)


def findings(result: Result) -> list[Figures]:
    return [table for tables in _KINDS for table in tables(result)]
